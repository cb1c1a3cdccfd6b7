#include "sink/rollup/bound_spec.h"

#include "core/column_number.h"
#include "enrich/enricher.h"
#include "index/geometry/wgs84.h"
#include "index/grid/geosot.h"

#include <math.h>
#include <strings.h>

/* NULL if the events lack it. */
static const gs_column *add_input(gs_bound_spec *spec, const gs_schema *events, const char *name)
{
    const gs_column *column = gs_batch_find(events, name);
    if (column && !gs_batch_find(&spec->inputs, name))
        gs_columns_add(&spec->inputs.columns, gs_column_like(column));
    return column;
}

static gs_status add_key(gs_bound_spec *spec, const gs_schema *events, const char *name,
                         gs_error *err)
{
    bool is_floor = spec->options->floor_height_m > 0 && strcasecmp(name, GS_FLOOR) == 0;
    const gs_column *column = add_input(spec, events, is_floor ? GS_HEIGHT : name);
    if (!column)
        gs_strings_add(&spec->missing, name);
    else if (is_floor)
        gs_batch_add(&spec->keys, GS_FLOOR, GS_INT32);
    else if (gs_type_is_nested(column->type))
        return gs_fail(err, GS_BAD_CONFIG, "cannot group by \"%s\", which is a %s", name,
                       gs_type_format(column->type).text);
    else
        gs_columns_add(&spec->keys.columns, gs_column_new(column->name, column->type));
    return GS_OK;
}

static gs_status add_kpi(gs_bound_spec *spec, const gs_schema *events, const char *name,
                         gs_error *err)
{
    const gs_column *column = add_input(spec, events, name);
    if (!column)
        gs_strings_add(&spec->missing, name);
    else if (!gs_type_is_number(column->type))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the KPI \"%s\" is a %s, not a number; take it out, or start a new table "
                       "with its type in fields.types",
                       name, gs_type_format(column->type).text);
    return GS_OK;
}

gs_status gs_bound_spec_bind(const gs_schema *events, gs_bound_spec *out, gs_error *err)
{
    const gs_rollup_options *options = out->options;
    add_input(out, events, GS_EVENT_TIME);
    if (out->grid) {
        add_input(out, events, GS_LONGITUDE);
        add_input(out, events, GS_LATITUDE);
        if (!options->site_positions)
            add_input(out, events, GS_INFERRED);
        gs_batch_add(&out->keys, GS_GRID_CODE, GS_INT64);
    }
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->by.count && status == GS_OK; i++)
        status = add_key(out, events, options->by.items[i], err);
    for (size_t i = 0; i < options->kpi_count && status == GS_OK; i++)
        status = add_kpi(out, events, options->kpis[i].column, err);
    return status;
}

void gs_bound_spec_clear(gs_bound_spec *spec)
{
    gs_batch_free(&spec->inputs);
    gs_batch_free(&spec->keys);
    gs_strings_free(&spec->missing);
}

/* ---- From events to keys ---- */

static bool is_at_site(const gs_column *inferred, size_t row)
{
    return inferred && inferred->type.kind == GS_STRING && !gs_column_is_null(inferred, row) &&
           gs_bytes_equal(gs_column_bytes(inferred, row), gs_bytes_of(GS_INFERRED_POSITION));
}

static void place_in_grid(const gs_bound_spec *spec, gs_batch *events)
{
    uint64_t *codes = gs_column_extend(gs_batch_add(events, GS_GRID_CODE, GS_INT64), events->rows);
    const gs_column *longitude = gs_batch_find(events, GS_LONGITUDE),
                    *latitude = gs_batch_find(events, GS_LATITUDE),
                    *inferred =
                        spec->options->site_positions ? NULL : gs_batch_find(events, GS_INFERRED);
    gs_points points = {.rows = events->rows,
                        .lon_deg = gs_column_values(longitude, double),
                        .lat_deg = gs_column_values(latitude, double)};
    gs_grid_locate(spec->grid, &points, codes);

    uint32_t *placed = gs_resize(NULL, events->rows, sizeof *placed);
    size_t count = 0;
    for (uint32_t row = 0; row < events->rows; row++)
        if (codes[row] != GS_GRID_NO_CELL && !gs_column_is_null(longitude, row) &&
            !gs_column_is_null(latitude, row) && !is_at_site(inferred, row))
            placed[count++] = row;
    if (count < events->rows)
        gs_batch_keep(events, placed, count);
    free(placed);
}

static void add_floors(const gs_bound_spec *spec, gs_batch *events)
{
    gs_column *floors = gs_batch_add(events, GS_FLOOR, GS_INT32);
    const gs_column *heights = gs_batch_find(events, GS_HEIGHT);
    for (size_t row = 0; row < events->rows; row++) {
        double level =
            floor(gs_column_values(heights, double)[row] / spec->options->floor_height_m);
        if (!gs_column_is_null(heights, row) && fabs(level) <= INT32_MAX)
            gs_column_add_int32(floors, (int32_t)level);
        else
            gs_column_add_nulls(floors, 1);
    }
}

void gs_bound_spec_prepare(const gs_bound_spec *spec, gs_batch *events)
{
    if (spec->grid)
        place_in_grid(spec, events);
    if (spec->options->floor_height_m > 0 && gs_batch_find(&spec->keys, GS_FLOOR))
        add_floors(spec, events);
}

/* ---- From keys to places ---- */

/* The mean of the corners as directions from the Earth's centre, which holds at ±180 and the poles.
 */
static gs_grid_corner centre_of(gs_grid *grid, uint64_t code)
{
    gs_grid_corner corners[GS_GRID_MAX_CORNERS];
    size_t count = gs_grid_outline(grid, code, corners);
    double x = 0, y = 0, z = 0;
    for (size_t i = 0; i < count; i++) {
        double lon = corners[i].lon_deg * GS_RADIANS_PER_DEG,
               lat = corners[i].lat_deg * GS_RADIANS_PER_DEG;
        x += cos(lat) * cos(lon);
        y += cos(lat) * sin(lon);
        z += sin(lat);
    }
    if (count == 0)
        return (gs_grid_corner){NAN, NAN};
    return (gs_grid_corner){atan2(y, x) / GS_RADIANS_PER_DEG,
                            atan2(z, hypot(x, y)) / GS_RADIANS_PER_DEG};
}

static void add_cell_id(gs_grid *grid, uint64_t code, gs_column *ids)
{
    if (ids->type.kind == GS_STRING)
        gs_column_add_bytes(ids, gs_bytes_of(gs_grid_format(grid, code).text));
    else
        gs_column_add_value(ids, (uint64_t[2]){code, 0}, gs_type_width(ids->type));
}

void gs_bound_spec_add_places(const gs_bound_spec *spec, const gs_column *codes, gs_batch *out)
{
    gs_column longitude = gs_column_new(GS_LONGITUDE, gs_type_of(GS_FLOAT64)),
              latitude = gs_column_new(GS_LATITUDE, gs_type_of(GS_FLOAT64)),
              geoid = gs_column_new(GS_GEOID, gs_type_of(GS_INT64)),
              ids = gs_column_new(gs_grid_name(spec->grid), gs_grid_type(spec->grid));
    const uint64_t *code = gs_column_values(codes, uint64_t);
    gs_grid_corner centre = {0};
    for (size_t row = 0; row < codes->rows; row++) {
        if (row == 0 || code[row] != code[row - 1])
            centre = centre_of(spec->grid, code[row]);
        gs_column_add_double(&longitude, centre.lon_deg);
        gs_column_add_double(&latitude, centre.lat_deg);
        gs_column_add_int64(
            &geoid, (int64_t)gs_geosot_id(centre.lon_deg, centre.lat_deg, spec->geoid_level));
        add_cell_id(spec->grid, code[row], &ids);
        if (isnan(centre.lon_deg)) {
            gs_column_set_null(&longitude, row);
            gs_column_set_null(&latitude, row);
            gs_column_set_null(&geoid, row);
        }
    }
    gs_columns_add(&out->columns, longitude);
    gs_columns_add(&out->columns, latitude);
    gs_columns_add(&out->columns, geoid);
    gs_columns_add(&out->columns, ids);
}
