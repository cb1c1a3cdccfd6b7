#include "sink/rollup/aggregates.h"

#include "index/grid/geosot.h"
#include "sink/rollup/groups.h"
#include "sink/rollup/kpi.h"

#include <math.h>

enum {
    GROUP_BYTES = 120,
    GRID_BYTES = 80,
    NUMBER_KEY_BYTES = 24,
    TEXT_KEY_BYTES = 120,
    KPI_BYTES = 150,
    BIN_BYTES = 50,
    USUAL_MOST_BINS = 128,
};

/* Rows that geosluice 0.1 stored do not say when their events were, so their groups never can. */
#define UNKNOWN_TIMES GS_ALL_TIME

typedef struct {
    int64_t samples;
    gs_period times;
} event_tally;

struct gs_aggregates {
    const gs_bound_spec *spec;
    gs_groups *groups;
    GS_LIST(event_tally) tallies;
    GS_LIST(gs_kpi *) kpis;
};

gs_aggregates *gs_aggregates_new(const gs_bound_spec *spec)
{
    gs_aggregates *aggregates = gs_alloc(1, sizeof *aggregates);
    aggregates->spec = spec;
    aggregates->groups = gs_groups_new(&spec->keys);
    for (size_t i = 0; i < spec->kpis.count; i++)
        *gs_list_add(&aggregates->kpis) = gs_kpi_new(&spec->kpis.items[i]);
    return aggregates;
}

void gs_aggregates_free(gs_aggregates *aggregates)
{
    if (!aggregates)
        return;
    gs_groups_free(aggregates->groups);
    free(aggregates->tallies.items);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_free(aggregates->kpis.items[i]);
    free(aggregates->kpis.items);
    free(aggregates);
}

size_t gs_aggregates_group_bytes(const gs_bound_spec *spec, int64_t events)
{
    size_t bytes = GROUP_BYTES + (spec->options->grid ? GRID_BYTES : 0);
    for (size_t i = 0; i < spec->keys.columns.count; i++)
        bytes +=
            gs_type_is_bytes(spec->keys.columns.items[i].type) ? TEXT_KEY_BYTES : NUMBER_KEY_BYTES;
    size_t histogram_bytes = BIN_BYTES * (size_t)GS_MIN(events, USUAL_MOST_BINS);
    for (size_t i = 0; i < spec->kpis.count; i++)
        bytes += KPI_BYTES + (spec->kpis.items[i].options->percentile_count ? histogram_bytes : 0);
    return bytes;
}

/* ---- Adding ---- */

static inline void count_events(gs_aggregates *aggregates, uint32_t group, event_tally more)
{
    if (group == aggregates->tallies.count)
        *gs_list_add(&aggregates->tallies) = (event_tally){0, GS_NO_TIME};
    event_tally *tally = &aggregates->tallies.items[group];
    *tally =
        (event_tally){tally->samples + more.samples, gs_periods_span(tally->times, more.times)};
}

void gs_aggregates_add_events(gs_aggregates *aggregates, const gs_batch *mapped)
{
    const gs_column *columns = mapped->columns.items, *keys = &columns[GS_MAPPED_KEYS],
                    *kpis = keys + aggregates->spec->keys.columns.count;
    uint32_t *groups = gs_resize(NULL, mapped->rows, sizeof *groups);
    gs_groups_find(aggregates->groups, keys,
                   gs_column_values(&columns[GS_MAPPED_RANGE_KEY], int64_t), mapped->rows, groups);
    const int64_t *times_us = gs_column_values(&columns[GS_MAPPED_TIME], int64_t);
    for (size_t row = 0; row < mapped->rows; row++)
        count_events(aggregates, groups[row], (event_tally){1, {times_us[row], times_us[row] + 1}});
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_values(aggregates->kpis.items[i], gs_column_values(&kpis[i], double), groups,
                          mapped->rows);
    free(groups);
}

static void keep_range(gs_batch *rows, int64_t *range_keys, gs_key_range range)
{
    uint32_t *kept = gs_resize(NULL, rows->rows, sizeof *kept);
    size_t count = 0;
    for (uint32_t row = 0; row < rows->rows; row++) {
        kept[count] = row;
        range_keys[count] = range_keys[row];
        count += gs_key_range_holds(range, range_keys[row]);
    }
    if (count < rows->rows)
        gs_batch_keep(rows, kept, count);
    free(kept);
}

static void count_stored_events(gs_aggregates *aggregates, const gs_batch *state,
                                const uint32_t *groups)
{
    const gs_column *samples = gs_batch_find(state, GS_SAMPLES),
                    *first = gs_batch_find(state, GS_FIRST_EVENT_TIME),
                    *last = gs_batch_find(state, GS_LAST_EVENT_TIME);
    for (size_t row = 0; row < state->rows; row++) {
        event_tally tally = {gs_column_values(samples, int64_t)[row], UNKNOWN_TIMES};
        if (!gs_column_is_null(first, row))
            tally.times = (gs_period){gs_column_values(first, int64_t)[row],
                                      gs_column_values(last, int64_t)[row] + 1};
        count_events(aggregates, groups[row], tally);
    }
}

void gs_aggregates_add_state(gs_aggregates *aggregates, gs_batch *state, gs_key_range range,
                             gs_mapper *mapper)
{
    int64_t *range_keys = gs_resize(NULL, state->rows, sizeof *range_keys);
    gs_mapper_range_keys(mapper, state->columns.items, state->rows, range_keys);
    keep_range(state, range_keys, range);
    uint32_t *groups = gs_resize(NULL, state->rows, sizeof *groups);
    gs_groups_find(aggregates->groups, state->columns.items, range_keys, state->rows, groups);
    count_stored_events(aggregates, state, groups);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_statistics(aggregates->kpis.items[i], state, groups);
    free(groups);
    free(range_keys);
}

/* ---- Columns ---- */

size_t gs_aggregates_group_count(const gs_aggregates *aggregates)
{
    return aggregates->tallies.count;
}

const int64_t *gs_aggregates_range_keys(const gs_aggregates *aggregates)
{
    return gs_groups_range_keys(aggregates->groups);
}

static void add_tallies(const gs_aggregates *aggregates, gs_batch *out)
{
    int64_t *samples = gs_column_extend(gs_batch_add(out, GS_SAMPLES, GS_INT64), out->rows);
    gs_column_extend(gs_batch_add(out, GS_FIRST_EVENT_TIME, GS_TIMESTAMP_UTC), out->rows);
    gs_column_extend(gs_batch_add(out, GS_LAST_EVENT_TIME, GS_TIMESTAMP_UTC), out->rows);
    gs_column *last = &out->columns.items[out->columns.count - 1], *first = last - 1;
    for (size_t row = 0; row < out->rows; row++) {
        event_tally tally = aggregates->tallies.items[row];
        samples[row] = tally.samples;
        gs_column_values(first, int64_t)[row] = tally.times.from_us;
        gs_column_values(last, int64_t)[row] = tally.times.until_us - 1;
        if (tally.times.from_us == UNKNOWN_TIMES.from_us) {
            gs_column_set_null(first, row);
            gs_column_set_null(last, row);
        }
    }
}

static void add_keys_and_statistics(gs_aggregates *aggregates, bool with_derived, gs_batch *out)
{
    const gs_columns *keys = &gs_groups_keys(aggregates->groups)->columns;
    for (size_t i = 0; i < keys->count; i++)
        gs_column_append(gs_columns_add(&out->columns, gs_column_like(&keys->items[i])),
                         &keys->items[i], 0, out->rows);
    add_tallies(aggregates, out);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_columns(aggregates->kpis.items[i], with_derived, out);
}

gs_batch gs_aggregates_state(gs_aggregates *aggregates)
{
    gs_batch state = {.rows = aggregates->tallies.count};
    add_keys_and_statistics(aggregates, false, &state);
    return state;
}

static void add_period(gs_calendar_slot slot, gs_batch *out)
{
    gs_batch_add(out, GS_EVENT_TIME, GS_TIMESTAMP_UTC)->required = true;
    int64_t *starts_us = gs_column_extend(&out->columns.items[0], out->rows);
    int32_t *dates = gs_column_extend(gs_batch_add(out, GS_LOCAL_DATE, GS_DATE), out->rows);
    for (size_t row = 0; row < out->rows; row++) {
        starts_us[row] = slot.period.from_us;
        dates[row] = slot.date;
    }
}

static void add_places(const gs_aggregates *aggregates, gs_grid *grid, gs_batch *out)
{
    const uint64_t *codes =
        gs_column_values(&gs_groups_keys(aggregates->groups)->columns.items[0], uint64_t);
    double *lon_deg = gs_column_extend(gs_batch_add(out, GS_LONGITUDE, GS_FLOAT64), out->rows),
           *lat_deg = gs_column_extend(gs_batch_add(out, GS_LATITUDE, GS_FLOAT64), out->rows);
    gs_grid_centres(grid, codes, out->rows, lon_deg, lat_deg);
    gs_geosot_locate(lon_deg, lat_deg, out->rows, aggregates->spec->geoid_level,
                     gs_column_extend(gs_batch_add(out, GS_GEOID, GS_INT64), out->rows));
    gs_column *geoid = &out->columns.items[out->columns.count - 1];
    for (size_t row = 0; row < out->rows; row++)
        for (gs_column *place = geoid - 2; isnan(lon_deg[row]) && place <= geoid; place++)
            gs_column_set_null(place, row);
    gs_grid_append_ids(
        grid, codes, out->rows,
        gs_columns_add(&out->columns, gs_column_new(gs_grid_name(grid), gs_grid_type(grid))));
}

gs_batch gs_aggregates_rows(gs_aggregates *aggregates, gs_calendar_slot slot, gs_grid *grid)
{
    gs_batch rows = {.rows = aggregates->tallies.count};
    add_period(slot, &rows);
    if (grid)
        add_places(aggregates, grid, &rows);
    add_keys_and_statistics(aggregates, true, &rows);
    return rows;
}

gs_schema gs_aggregates_state_schema(const gs_bound_spec *spec)
{
    gs_aggregates *none = gs_aggregates_new(spec);
    gs_schema schema = gs_aggregates_state(none);
    gs_aggregates_free(none);
    return schema;
}

static gs_status check_names(const gs_schema *schema, gs_error *err)
{
    for (size_t i = 0; i < schema->columns.count; i++)
        if (gs_batch_find(schema, schema->columns.items[i].name) != &schema->columns.items[i])
            return gs_fail(err, GS_BAD_CONFIG, "two of its columns would be named \"%s\"",
                           schema->columns.items[i].name);
    return GS_OK;
}

gs_status gs_aggregates_schema(const gs_bound_spec *spec, gs_schema *out, gs_error *err)
{
    *out = (gs_schema){0};
    gs_grid *grid = NULL;
    gs_status status = spec->options->grid ? gs_grid_open(spec->options->grid, &grid, err) : GS_OK;
    if (status != GS_OK)
        return status;
    gs_aggregates *none = gs_aggregates_new(spec);
    *out = gs_aggregates_rows(none, (gs_calendar_slot){0}, grid);
    gs_aggregates_free(none);
    gs_grid_free(grid);
    return check_names(out, err);
}
