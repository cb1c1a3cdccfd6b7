#include "index/cell/table.h"

#include "core/cast.h"
#include "index/load/cell_columns.h"

#include <math.h>
#include <ogr_api.h>

enum {
    WKB_HEADER_SIZE = 5,
    WKB_POINT_SIZE = WKB_HEADER_SIZE + sizeof(gs_position),
    WKB_LONE_MULTIPOINT_SIZE = WKB_HEADER_SIZE + sizeof(uint32_t) + WKB_POINT_SIZE,
};

static gs_status keep_attribute(gs_batch *table, const gs_schema *features, const char *name,
                                gs_error *err)
{
    const gs_column *column = gs_batch_find(features, name);
    if (!column)
        return gs_fail(err, GS_BAD_CONFIG, "the cells have no column \"%s\"", name);
    if (!gs_batch_find(table, name))
        gs_columns_add(&table->columns, gs_column_like(column));
    return GS_OK;
}

gs_status gs_cell_table_new(const gs_cell_options *options, const gs_schema *features,
                            gs_batch *table, gs_error *err)
{
    *table = (gs_batch){0};
    gs_columns_add(&table->columns, gs_column_like(&features->columns.items[GS_ID_COLUMN]));
    gs_batch_add(table, GS_FEATURE_VALID_FROM,
                 features->columns.items[GS_VALID_FROM_COLUMN].type.kind);
    gs_batch_add(table, "_coverage", GS_BINARY);
    gs_batch_add(table, "_longitude", GS_FLOAT64);
    gs_batch_add(table, "_latitude", GS_FLOAT64);
    gs_batch_add(table, "_azimuth", GS_FLOAT32);
    gs_batch_add(table, "_beam_width", GS_FLOAT32);
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->match_count && status == GS_OK; i++)
        status = keep_attribute(table, features, options->matches[i].cell_column, err);
    for (size_t i = 0; i < options->attribute_count && status == GS_OK; i++)
        status = keep_attribute(table, features, options->attributes[i], err);
    return status;
}

/* Adds the features' column of the same name. */
static gs_status add_column(gs_column *column, const gs_batch *features, gs_error *err)
{
    const gs_column *from = gs_batch_find(features, column->name);
    if (!from || from->type.kind == GS_NULL) {
        gs_column_add_nulls(column, features->rows);
        return GS_OK;
    }
    if (gs_type_equal(from->type, column->type) && !gs_type_is_nested(from->type)) {
        gs_column_append(column, from, 0, from->rows);
        return GS_OK;
    }
    if (gs_cast_append(column, from, NULL) > 0)
        return gs_fail(err, GS_BAD_INPUT, "the cells' %s must be a %s, as in the cell list",
                       strcmp(column->name, GS_FEATURE_ID) == 0 ? "id" : column->name,
                       gs_type_format(column->type).text);
    return GS_OK;
}

static gs_status point_on_surface(gs_bytes wkb, gs_position *site, gs_error *err)
{
    OGRGeometryH polygon = NULL;
    OGR_G_CreateFromWkbEx(wkb.data, NULL, &polygon, wkb.size);
    OGRGeometryH point = polygon ? OGR_G_PointOnSurface(polygon) : NULL;
    bool found = point && !OGR_G_IsEmpty(point);
    if (found)
        *site = (gs_position){OGR_G_GetX(point, 0), OGR_G_GetY(point, 0)};
    OGR_G_DestroyGeometry(point);
    OGR_G_DestroyGeometry(polygon);
    return found ? GS_OK : gs_fail(err, GS_BAD_INPUT, "its coverage polygon is empty");
}

static gs_status read_shape(gs_bytes wkb, const gs_cell_columns *columns, size_t row,
                            gs_position *site, gs_column *coverage, gs_error *err)
{
    int type = wkb.size > WKB_HEADER_SIZE ? wkb.data[1] : wkbUnknown;
    if (type == wkbPolygon || type == wkbMultiPolygon) {
        gs_column_add_bytes(coverage, wkb);
        gs_status status = gs_cell_position(columns, row, site, err);
        return status == GS_OK && isnan(site->lon_deg) ? point_on_surface(wkb, site, err) : status;
    }
    gs_column_add_nulls(coverage, 1);
    if ((type == wkbPoint && wkb.size == WKB_POINT_SIZE) ||
        (type == wkbMultiPoint && wkb.size == WKB_LONE_MULTIPOINT_SIZE))
        memcpy(site, wkb.data + wkb.size - sizeof *site, sizeof *site);
    if (fabs(site->lon_deg) <= 180 && fabs(site->lat_deg) <= 90)
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT,
                   "its shape must be one point, the site, or a coverage polygon");
}

static gs_status add_site(gs_column *table, const gs_column *shapes, const gs_cell_columns *columns,
                          size_t row, gs_error *err)
{
    gs_position site = {NAN, NAN};
    gs_status status = GS_OK;
    if (gs_column_is_null(shapes, row))
        gs_column_add_nulls(&table[GS_CELL_COVERAGE], 1);
    else
        status = read_shape(gs_column_bytes(shapes, row), columns, row, &site,
                            &table[GS_CELL_COVERAGE], err);
    gs_column_add_double(&table[GS_CELL_LONGITUDE], site.lon_deg);
    gs_column_add_double(&table[GS_CELL_LATITUDE], site.lat_deg);
    return status;
}

static gs_status add_sector(gs_column *table, const gs_cell_options *options,
                            const gs_cell_columns *columns, size_t row, gs_error *err)
{
    double azimuth_deg, width_deg;
    gs_status status = gs_cell_sector(options, columns, row, &azimuth_deg, &width_deg, err);
    if (status != GS_OK)
        return status;
    *(float *)gs_column_extend(&table[GS_CELL_AZIMUTH], 1) = (float)azimuth_deg;
    *(float *)gs_column_extend(&table[GS_CELL_BEAM_WIDTH], 1) = (float)width_deg;
    return GS_OK;
}

gs_status gs_cell_table_add(gs_batch *table, const gs_cell_options *options,
                            const gs_batch *features, gs_error *err)
{
    const gs_column *ids = gs_batch_find(features, GS_FEATURE_ID);
    const gs_column *shapes = gs_batch_find(features, GS_FEATURE_SHAPE);
    if (ids->null_count > 0)
        return gs_fail(err, GS_BAD_INPUT, "a cell has no id");

    gs_column *kept = table->columns.items;
    gs_status status = GS_OK;
    for (size_t i = 0; i < table->columns.count && status == GS_OK; i++)
        if (i < GS_CELL_COVERAGE || i >= GS_CELL_ATTRIBUTES)
            status = add_column(&kept[i], features, err);

    gs_cell_columns columns = gs_cell_columns_find(options, features);
    for (size_t row = 0; row < features->rows && status == GS_OK; row++) {
        status = add_site(kept, shapes, &columns, row, err);
        if (status == GS_OK)
            status = add_sector(kept, options, &columns, row, err);
        if (status != GS_OK)
            gs_cell_prefix_error(ids, row, err);
    }
    table->rows += features->rows;
    return status;
}
