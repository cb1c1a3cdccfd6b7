#include "index/load/cell_shapes.h"

#include "ingest/mapping/degrees.h"
#include "ingest/mapping/numerals.h"
#include "io/gdal/crs.h"

#include <math.h>

typedef struct {
    gs_column *x, *y; /* NULL if the list lacks either */
    gs_cell_columns columns;
} site_columns;

static site_columns find_site_columns(const gs_cell_options *options, gs_batch *list)
{
    site_columns found = {.columns = gs_cell_columns_find(options, list)};
    if (found.columns.longitude && found.columns.latitude) {
        found.x = gs_batch_find(list, found.columns.longitude->name);
        found.y = gs_batch_find(list, found.columns.latitude->name);
    }
    return found;
}

/* Takes `values`, in which NaN means null. */
static void replace_values(gs_column *column, double *values)
{
    gs_column doubles = gs_column_new(column->name, gs_type_of(GS_FLOAT64));
    for (size_t row = 0; row < column->rows; row++)
        if (isnan(values[row]))
            gs_column_add_nulls(&doubles, 1);
        else
            gs_column_add_double(&doubles, values[row]);
    gs_column_free(column);
    *column = doubles;
    free(values);
}

/* Unlike degrees, metres run to thousands, so the comma of 652,000 may be no decimal mark. */
static double read_coordinate(const gs_column *column, size_t row, const char *hemispheres)
{
    bool is_text = column->type.kind == GS_STRING;
    return is_text && gs_numeral_is_ambiguous(gs_column_bytes(column, row))
               ? INFINITY
               : gs_cell_coordinate(column, row, hemispheres);
}

/* Beside shapes, which the CRS is for, such columns usually hold degrees already. */
static gs_status project(const char *definition, site_columns site, bool has_shapes,
                         const gs_column *ids, gs_error *err)
{
    size_t rows = ids->rows;
    double *x = gs_alloc(rows, sizeof *x), *y = gs_alloc(rows, sizeof *y);
    bool are_degrees = has_shapes;
    gs_crs crs;
    gs_status status = gs_crs_open(definition, &crs, err);
    for (size_t row = 0; status == GS_OK && row < rows; row++) {
        x[row] = read_coordinate(site.x, row, GS_EAST_WEST);
        y[row] = read_coordinate(site.y, row, GS_NORTH_SOUTH);
        are_degrees &= !(fabs(x[row]) > 180 || fabs(y[row]) > 90);
        if (isinf(x[row]) || isinf(y[row])) {
            status = gs_fail(err, GS_BAD_INPUT, "%s is no plain number",
                             (isinf(x[row]) ? site.x : site.y)->name);
            gs_cell_prefix_error(ids, row, err);
        }
    }
    if (status == GS_OK && !are_degrees)
        gs_crs_convert_points(crs, rows, x, y);
    gs_crs_close(crs);
    replace_values(site.x, x);
    replace_values(site.y, y);
    return status;
}

static gs_status add_site(const gs_cell_columns *columns, size_t row, gs_column *out, gs_error *err)
{
    static const char little_endian_point[] = {wkbNDR, wkbPoint, 0, 0, 0};
    gs_position site;
    gs_status status = gs_cell_position(columns, row, &site, err);
    if (isnan(site.lon_deg)) {
        gs_column_add_nulls(out, 1);
    } else {
        gs_buffer_append(&out->values, little_endian_point, sizeof little_endian_point);
        gs_column_add_bytes(out, (gs_bytes){(const char *)&site, sizeof site});
    }
    return status;
}

gs_status gs_cell_shapes_make(const gs_cell_options *options, gs_batch *list, const gs_column *ids,
                              const gs_column *given, gs_column *out, gs_error *err)
{
    site_columns site = find_site_columns(options, list);
    gs_status status = options->crs && site.x
                           ? project(options->crs, site, given->null_count < given->rows, ids, err)
                           : GS_OK;
    for (size_t row = 0; status == GS_OK && row < list->rows; row++) {
        if (gs_column_is_null(given, row))
            status = add_site(&site.columns, row, out, err);
        else
            gs_column_append(out, given, row, 1);
        if (status != GS_OK)
            gs_cell_prefix_error(ids, row, err);
    }
    return status;
}
