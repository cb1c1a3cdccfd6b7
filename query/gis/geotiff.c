#include "query/gis/geotiff.h"

#include "core/column_number.h"
#include "query/gis/lattice.h"
#include "query/gis/memory_file.h"

#include <math.h>
#include <strings.h>

enum {
    TILE_SIDE = 256, /* GDAL's default */
    TILE_PIXELS = TILE_SIDE * TILE_SIDE,
};

enum {
    LONGITUDE,
    LATITUDE,
    FIRST_BAND,
};

struct gs_geotiff {
    gs_gis_file file;
    const gs_grid_choices *grids;
    gs_batch values; /* doubles, with NaN for null */
};

/* One of the result's rows. */
typedef struct {
    gs_pixel tile;
    int32_t offset; /* within the tile */
    size_t row;
} placed_row;

static bool is_band(const gs_column *column)
{
    static const char *const places[] = {GS_LONGITUDE, GS_LATITUDE, GS_GEOID, "grid_code"};
    for (size_t i = 0; i < GS_COUNT(places); i++)
        if (strcasecmp(column->name, places[i]) == 0)
            return false;
    return gs_type_is_number(column->type);
}

gs_status gs_geotiff_open(const char *path, const gs_schema *schema, const gs_grid_choices *grids,
                          gs_geotiff **out, gs_error *err)
{
    gs_geotiff *writer = gs_alloc(1, sizeof *writer);
    writer->grids = grids;
    gs_batch_add(&writer->values, GS_LONGITUDE, GS_FLOAT64);
    gs_batch_add(&writer->values, GS_LATITUDE, GS_FLOAT64);
    for (size_t i = 0; i < schema->columns.count; i++)
        if (is_band(&schema->columns.items[i]))
            gs_batch_add(&writer->values, schema->columns.items[i].name, GS_FLOAT64);

    gs_status status =
        gs_gis_file_open((gs_gis_destination){.path = path}, "tif", &writer->file, err);
    if (status == GS_OK &&
        (!gs_batch_find(schema, GS_LONGITUDE) || !gs_batch_find(schema, GS_LATITUDE) ||
         writer->values.columns.count == FIRST_BAND))
        status = gs_fail(err, GS_BAD_INPUT,
                         "for a GeoTIFF, select longitude, latitude and at least one number");
    return gs_hand_over(status, writer, gs_geotiff_close, out);
}

void gs_geotiff_write(gs_geotiff *writer, const gs_batch *rows)
{
    for (size_t i = 0; i < writer->values.columns.count && rows->rows > 0; i++) {
        gs_column *values = &writer->values.columns.items[i];
        const gs_column *column = gs_batch_find(rows, values->name);
        for (size_t row = 0; row < rows->rows; row++)
            gs_column_add_double(values, gs_column_number(column, row));
    }
    writer->values.rows += rows->rows;
}

static const double *values_of(const gs_geotiff *writer, size_t index)
{
    return gs_column_values(&writer->values.columns.items[index], double);
}

static int compare_tiles(const placed_row *a, const placed_row *b)
{
    return a->tile.row != b->tile.row ? a->tile.row - b->tile.row : a->tile.column - b->tile.column;
}

static int compare_placed_rows(const void *a, const void *b)
{
    const placed_row *left = a, *right = b;
    int order = compare_tiles(left, right);
    return order != 0 ? order : left->offset - right->offset;
}

static gs_status place_rows(const gs_geotiff *writer, const gs_pixel *pixels, placed_row *placed,
                            gs_error *err)
{
    for (size_t row = 0; row < writer->values.rows; row++) {
        gs_pixel at = pixels[row];
        placed[row] = (placed_row){{at.column / TILE_SIDE, at.row / TILE_SIDE},
                                   at.row % TILE_SIDE * TILE_SIDE + at.column % TILE_SIDE,
                                   row};
    }
    qsort(placed, writer->values.rows, sizeof *placed, compare_placed_rows);
    for (size_t i = 1; i < writer->values.rows; i++)
        if (compare_placed_rows(&placed[i - 1], &placed[i]) == 0)
            return gs_fail(err, GS_BAD_INPUT,
                           "the square at %.6f %.6f has several rows, and a pixel has one value; "
                           "group by longitude, latitude",
                           values_of(writer, LONGITUDE)[placed[i].row],
                           values_of(writer, LATITUDE)[placed[i].row]);
    return GS_OK;
}

/* Only the tiles that hold a square are stored. */
static bool write_band(const gs_geotiff *writer, size_t index, const placed_row *placed)
{
    GDALRasterBandH band = GDALGetRasterBand(writer->file.dataset, (int)(index - FIRST_BAND + 1));
    GDALSetDescription(band, writer->values.columns.items[index].name);
    bool written = GDALSetRasterNoDataValue(band, NAN) == CE_None;
    double *tile = gs_resize(NULL, TILE_PIXELS, sizeof *tile);
    for (const placed_row *at = placed, *end = at + writer->values.rows; at < end && written;) {
        const placed_row *first = at;
        for (size_t i = 0; i < TILE_PIXELS; i++)
            tile[i] = NAN;
        for (; at < end && compare_tiles(at, first) == 0; at++)
            tile[at->offset] = values_of(writer, index)[at->row];
        written = GDALWriteBlock(band, first->tile.column, first->tile.row, tile) == CE_None;
    }
    free(tile);
    return written;
}

static bool write_raster(gs_geotiff *writer, const gs_lattice *lattice, const placed_row *placed)
{
    static const char *const options[] = {"TILED=YES",        "SPARSE_OK=YES",    "INTERLEAVE=BAND",
                                          "COMPRESS=DEFLATE", "BIGTIFF=IF_SAFER", NULL};
    size_t count = writer->values.columns.count;
    GDALDatasetH dataset = writer->file.dataset =
        GDALCreate(GDALGetDriverByName("GTiff"), writer->file.memory_path, lattice->columns,
                   lattice->rows, (int)(count - FIRST_BAND), GDT_Float64, (char **)options);
    double transform[] = {lattice->west, lattice->side, 0, lattice->north, 0, -lattice->side};
    bool written = dataset && GDALSetSpatialRef(dataset, lattice->crs) == CE_None &&
                   GDALSetGeoTransform(dataset, transform) == CE_None;
    for (size_t i = FIRST_BAND; i < count && written; i++)
        written = write_band(writer, i, placed);
    return written;
}

gs_status gs_geotiff_finish(gs_geotiff *writer, gs_error *err)
{
    gs_points centres = {.rows = writer->values.rows,
                         .lon_deg = values_of(writer, LONGITUDE),
                         .lat_deg = values_of(writer, LATITUDE)};
    if (centres.rows == 0)
        return gs_fail(err, GS_BAD_INPUT, "the result has no rows, and a GeoTIFF needs a pixel");
    gs_lattice lattice;
    placed_row *placed = gs_resize(NULL, centres.rows, sizeof *placed);
    gs_status status = gs_lattice_find(writer->grids, &centres, &lattice, err);
    if (status == GS_OK)
        status = place_rows(writer, lattice.pixels, placed, err);
    if (status == GS_OK)
        status = write_raster(writer, &lattice, placed) ? gs_gis_file_finish(&writer->file, err)
                                                        : gs_gis_fail(err);
    free(placed);
    gs_lattice_free(&lattice);
    return status;
}

void gs_geotiff_close(gs_geotiff *writer)
{
    if (!writer)
        return;
    gs_gis_file_close(&writer->file);
    gs_batch_free(&writer->values);
    free(writer);
}
