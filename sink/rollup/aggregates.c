#include "sink/rollup/aggregates.h"

#include "sink/rollup/groups.h"
#include "sink/rollup/kpi.h"

struct gs_aggregates {
    const gs_bound_spec *spec;
    gs_groups *groups;
    gs_column samples;
    GS_LIST(gs_kpi *) kpis;
};

gs_aggregates *gs_aggregates_new(const gs_bound_spec *spec)
{
    gs_aggregates *aggregates = gs_alloc(1, sizeof *aggregates);
    aggregates->spec = spec;
    aggregates->groups = gs_groups_new(&spec->keys);
    aggregates->samples = gs_column_new(GS_SAMPLES, gs_type_of(GS_INT64));
    for (size_t i = 0; i < spec->options->kpi_count; i++)
        *gs_list_add(&aggregates->kpis) = gs_kpi_new(&spec->options->kpis[i]);
    return aggregates;
}

void gs_aggregates_free(gs_aggregates *aggregates)
{
    if (!aggregates)
        return;
    gs_groups_free(aggregates->groups);
    gs_column_free(&aggregates->samples);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_free(aggregates->kpis.items[i]);
    free(aggregates->kpis.items);
    free(aggregates);
}

/* Returns each row's group, for the caller to free. With NULL `samples`, a row is one sample. */
static uint32_t *count_in_groups(gs_aggregates *aggregates, const gs_batch *rows,
                                 const int64_t *samples)
{
    uint32_t *groups = gs_resize(NULL, rows->rows, sizeof *groups);
    gs_groups_find(aggregates->groups, rows, groups);
    for (size_t row = 0; row < rows->rows; row++) {
        if (groups[row] == aggregates->samples.rows)
            gs_column_add_int64(&aggregates->samples, 0);
        gs_column_values(&aggregates->samples, int64_t)[groups[row]] += samples ? samples[row] : 1;
    }
    return groups;
}

void gs_aggregates_add_events(gs_aggregates *aggregates, const gs_batch *events)
{
    uint32_t *groups = count_in_groups(aggregates, events, NULL);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_events(aggregates->kpis.items[i], events, groups);
    free(groups);
}

void gs_aggregates_add_rows(gs_aggregates *aggregates, const gs_batch *rows)
{
    uint32_t *groups = count_in_groups(aggregates, rows,
                                       gs_column_values(gs_batch_find(rows, GS_SAMPLES), int64_t));
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_statistics(aggregates->kpis.items[i], rows, groups);
    free(groups);
}

static void add_copy(gs_batch *rows, const gs_column *column)
{
    gs_column_append(gs_columns_add(&rows->columns, gs_column_like(column)), column, 0,
                     column->rows);
}

gs_batch gs_aggregates_rows(const gs_aggregates *aggregates, gs_calendar_slot slot)
{
    const gs_batch *keys = gs_groups_keys(aggregates->groups);
    gs_batch rows = {.rows = keys->rows};
    gs_batch_add(&rows, GS_EVENT_TIME, GS_TIMESTAMP_UTC)->required = true;
    gs_batch_add(&rows, GS_LOCAL_DATE, GS_DATE);
    for (size_t row = 0; row < rows.rows; row++) {
        gs_column_add_int64(&rows.columns.items[0], slot.period.from_us);
        gs_column_add_int32(&rows.columns.items[1], slot.date);
    }
    if (aggregates->spec->grid)
        gs_bound_spec_add_places(aggregates->spec, gs_batch_find(keys, GS_GRID_CODE), &rows);
    for (size_t i = 0; i < keys->columns.count; i++)
        add_copy(&rows, &keys->columns.items[i]);
    add_copy(&rows, &aggregates->samples);
    for (size_t i = 0; i < aggregates->kpis.count; i++)
        gs_kpi_add_columns(aggregates->kpis.items[i], &rows);
    return rows;
}

gs_schema gs_aggregates_schema(const gs_bound_spec *spec)
{
    gs_aggregates *none = gs_aggregates_new(spec);
    gs_schema schema = gs_aggregates_rows(none, (gs_calendar_slot){0});
    gs_aggregates_free(none);
    return schema;
}
