#include "ingest/mapping/position.h"

#include "ingest/mapping/names.h"
#include "ingest/mapping/roles.h"

static gs_coordinates no_position(size_t rows)
{
    gs_coordinates none = {gs_column_new("", gs_type_of(GS_FLOAT64)),
                           gs_column_new("", gs_type_of(GS_FLOAT64))};
    gs_column_add_nulls(&none.x, rows);
    gs_column_add_nulls(&none.y, rows);
    return none;
}

static gs_coordinates take_axes(const gs_mapping_options *options, gs_batch *rows,
                                gs_faults *faults)
{
    gs_coordinates axes;
    axes.x = gs_role_take(rows, &gs_longitude_role, options->longitude, NULL, faults);
    axes.y = gs_role_take(rows, &gs_latitude_role, options->latitude, NULL, faults);
    return axes;
}

/* Points that hold more than a position, such as a height, stay among the fields. */
static gs_coordinates take_points(const gs_field *field, const gs_column *taken, size_t rows,
                                  gs_crs crs, gs_faults *faults)
{
    char *path = gs_field_path_of(field);
    gs_column points = gs_field_take(field, path, rows);
    gs_column_rename(&points, path);
    free(path);
    gs_coordinates axes = gs_point_column_split(&points, taken, crs != NULL, faults);
    if (field->depth == 0 && points.null_count < rows)
        gs_columns_add(field->siblings, points);
    else
        gs_column_free(&points);
    return axes;
}

/* Takes `more`, which has values only where `column` has none. */
static void fill_in(gs_column *column, gs_column *more)
{
    for (size_t row = gs_column_next_value(more, 0); row < more->rows;
         row = gs_column_next_value(more, row + 1)) {
        gs_column_values(column, double)[row] = gs_column_values(more, double)[row];
        gs_column_set_valid(column, row);
    }
    gs_column_free(more);
}

/* A receiver that has no fix reports 0,0, which lies in the open sea. */
static void clear_zeros(gs_coordinates *position, gs_crs crs)
{
    double zero_lon_deg = 0, zero_lat_deg = 0;
    gs_crs_convert_points(crs, 1, &zero_lon_deg, &zero_lat_deg);
    const double *lon_deg = gs_column_values(&position->x, double),
                 *lat_deg = gs_column_values(&position->y, double);
    for (size_t row = 0, rows = position->x.rows; row < rows; row++) {
        if (lon_deg[row] == zero_lon_deg && lat_deg[row] == zero_lat_deg) {
            gs_column_set_null(&position->x, row);
            gs_column_set_null(&position->y, row);
        }
    }
}

gs_coordinates gs_position_take(const gs_mapping_options *options, gs_crs crs,
                                const gs_missing_markers *markers, gs_batch *rows,
                                gs_faults *faults)
{
    bool has_axes = gs_roles_have_axes(options, &rows->columns);
    gs_field points = gs_roles_find_points(options, &rows->columns);
    if (!has_axes && !points.column)
        return no_position(rows->rows);

    gs_coordinates position = has_axes ? take_axes(options, rows, faults)
                                       : take_points(&points, NULL, rows->rows, crs, faults);
    gs_values_read_position(&position.x, &position.y, options->scale, crs, markers, faults);
    if (has_axes && points.column && position.x.null_count > 0) {
        /* Taking the axes has moved the columns. */
        points = gs_roles_find_points(options, &rows->columns);
        gs_coordinates more = take_points(&points, &position.x, rows->rows, crs, faults);
        gs_values_read_position(&more.x, &more.y, options->scale, crs, markers, faults);
        fill_in(&position.x, &more.x);
        fill_in(&position.y, &more.y);
    }
    if (!options->keeps_zero_position)
        clear_zeros(&position, crs);
    return position;
}
