#include "sink/rollup/mapper.h"

#include "enrich/enricher.h"
#include "ingest/transform/filter.h"
#include "sink/rollup/place_cache.h"
#include "sink/rollup/range_key.h"

#include <math.h>

struct gs_mapper {
    const gs_bound_spec *spec;
    gs_calendar calendar;
    gs_grid *grid;
    gs_place_cache *places; /* of the grid's cells */
    gs_filter *filter;
    gs_json_parser *json;
    bool *has_seen_kpi;
};

gs_status gs_mapper_open(const gs_bound_spec *spec, gs_mapper **out, gs_error *err)
{
    const gs_rollup_options *options = spec->options;
    gs_mapper *mapper = gs_alloc(1, sizeof *mapper);
    *mapper = (gs_mapper){spec, .calendar.every_us = options->every_us,
                          .json = gs_json_parser_new(GS_MAX_COLUMNS, GS_MAX_NESTING),
                          .has_seen_kpi = gs_alloc(spec->kpis.count, sizeof(bool))};
    gs_status status = gs_time_zone_open(options->time_zone, &mapper->calendar.zone, err);
    if (status == GS_OK && options->grid)
        status = gs_grid_open(options->grid, &mapper->grid, err);
    if (status == GS_OK && options->grid)
        mapper->places = gs_place_cache_new(mapper->grid);
    if (status == GS_OK && options->where)
        status = gs_filter_open(options->section, options->where, options->time_zone,
                                &mapper->filter, err);
    if (status == GS_OK && options->where)
        status = gs_filter_check(mapper->filter, &spec->inputs, err);
    if (status != GS_OK)
        gs_mapper_close(mapper);
    *out = status == GS_OK ? mapper : NULL;
    return status;
}

void gs_mapper_close(gs_mapper *mapper)
{
    if (!mapper)
        return;
    gs_time_zone_close(mapper->calendar.zone);
    gs_place_cache_free(mapper->places);
    gs_grid_free(mapper->grid);
    gs_filter_close(mapper->filter);
    gs_json_parser_free(mapper->json);
    free(mapper->has_seen_kpi);
    free(mapper);
}

gs_calendar gs_mapper_calendar(const gs_mapper *mapper)
{
    return mapper->calendar;
}

gs_grid *gs_mapper_grid(const gs_mapper *mapper)
{
    return mapper->grid;
}

bool gs_mapper_has_seen_kpi(const gs_mapper *mapper, size_t kpi)
{
    return mapper->has_seen_kpi[kpi];
}

gs_schema gs_mapped_schema(const gs_bound_spec *spec)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, "period", GS_TIMESTAMP_UTC);
    gs_batch_add(&schema, "range_key", GS_INT64);
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC);
    for (size_t i = 0; i < spec->keys.columns.count; i++)
        gs_columns_add(&schema.columns, gs_column_like(&spec->keys.columns.items[i]));
    for (size_t i = 0; i < spec->kpis.count; i++)
        gs_batch_add(&schema, spec->kpis.items[i].name, GS_FLOAT64);
    return schema;
}

void gs_mapper_range_keys(gs_mapper *mapper, const gs_column *keys, size_t rows, int64_t *out)
{
    gs_range_keys_hash(keys, mapper->spec->keys.columns.count, rows, out);
    if (!mapper->grid)
        return;
    uint64_t *places = gs_resize(NULL, rows, sizeof *places);
    gs_place_cache_find(mapper->places, gs_column_values(&keys[0], uint64_t), rows, places);
    gs_range_keys_place(places, rows, out);
    free(places);
}

static bool is_at_site(const gs_column *inferred, size_t row)
{
    return inferred && inferred->type.kind == GS_STRING && !gs_column_is_null(inferred, row) &&
           gs_bytes_equal(gs_column_bytes(inferred, row), gs_bytes_of(GS_INFERRED_POSITION));
}

/* Drops the events that lie in no cell. */
static void place_in_grid(gs_mapper *mapper, gs_batch *events, gs_column *cells)
{
    const gs_column *longitude = gs_batch_find(events, GS_LONGITUDE),
                    *latitude = gs_batch_find(events, GS_LATITUDE),
                    *inferred = mapper->spec->options->site_positions
                                    ? NULL
                                    : gs_batch_find(events, GS_INFERRED);
    gs_points points = {.rows = events->rows,
                        .lon_deg = gs_column_values(longitude, double),
                        .lat_deg = gs_column_values(latitude, double)};
    uint64_t *codes = gs_column_extend(cells, events->rows);
    gs_grid_locate(mapper->grid, &points, codes);

    uint32_t *placed = gs_resize(NULL, events->rows, sizeof *placed);
    size_t count = 0;
    for (uint32_t row = 0; row < events->rows; row++) {
        if (codes[row] != GS_GRID_NO_CELL && !gs_column_is_null(longitude, row) &&
            !gs_column_is_null(latitude, row) && !is_at_site(inferred, row)) {
            codes[count] = codes[row];
            placed[count++] = row;
        }
    }
    gs_column_truncate(cells, count);
    if (count < events->rows)
        gs_batch_keep(events, placed, count);
    free(placed);
}

static void add_floors(const gs_column *heights, double floor_height_m, gs_column *floors)
{
    for (size_t row = 0; row < heights->rows; row++) {
        double level = floor(gs_column_values(heights, double)[row] / floor_height_m);
        if (!gs_column_is_null(heights, row) && fabs(level) <= INT32_MAX)
            gs_column_add_int32(floors, (int32_t)level);
        else
            gs_column_add_nulls(floors, 1);
    }
}

static void read_keys(gs_mapper *mapper, const gs_batch *events, gs_column *keys)
{
    const gs_bound_spec *spec = mapper->spec;
    for (size_t i = mapper->grid != NULL; i < spec->members.count; i++) {
        if (spec->members.items[i].path.count > 0)
            gs_member_read(&spec->members.items[i], events, mapper->json, &keys[i]);
        else
            add_floors(gs_batch_find(events, GS_HEIGHT), spec->options->floor_height_m, &keys[i]);
    }
}

static void read_kpis(gs_mapper *mapper, const gs_batch *events, gs_column *kpis)
{
    for (size_t i = 0; i < mapper->spec->kpis.count; i++) {
        const gs_member *member = &mapper->spec->kpis.items[i].member;
        double *values = gs_column_extend(&kpis[i], events->rows);
        if (member->path.count > 0)
            mapper->has_seen_kpi[i] |= gs_member_read_numbers(member, events, mapper->json, values);
        else
            for (size_t row = 0; row < events->rows; row++)
                values[row] = NAN;
    }
}

gs_batch gs_mapper_apply(gs_mapper *mapper, gs_batch *events)
{
    gs_batch mapped = gs_mapped_schema(mapper->spec);
    gs_column *columns = mapped.columns.items, *keys = &columns[GS_MAPPED_KEYS];
    if (mapper->filter)
        gs_filter_apply(mapper->filter, events);
    if (mapper->grid)
        place_in_grid(mapper, events, &keys[0]);
    size_t rows = mapped.rows = events->rows;
    if (rows == 0)
        return mapped;
    read_keys(mapper, events, keys);
    read_kpis(mapper, events, keys + mapper->spec->keys.columns.count);
    const gs_column *times = gs_batch_find(events, GS_EVENT_TIME);
    gs_column_append(&columns[GS_MAPPED_TIME], times, 0, rows);
    gs_calendar_round_all_down(mapper->calendar, gs_column_values(times, int64_t), rows,
                               gs_column_extend(&columns[GS_MAPPED_PERIOD], rows));
    gs_mapper_range_keys(mapper, keys, rows, gs_column_extend(&columns[GS_MAPPED_RANGE_KEY], rows));
    return mapped;
}
