#include "pipeline/declared_columns.h"

static void declare(gs_batch *events, const char *name)
{
    gs_column *column = gs_batch_find(events, name);
    if (column)
        column->is_json_key = false;
}

static void declare_all(gs_batch *events, const gs_strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        declare(events, names->items[i]);
}

void gs_declare_named_columns(const gs_settings *settings, gs_batch *events)
{
    declare_all(events, &settings->table.sorted_by);
    for (size_t i = 0; i < settings->rollups.count; i++) {
        const gs_rollup_options *rollup = &settings->rollups.items[i];
        declare_all(events, &rollup->by);
        for (size_t kpi = 0; kpi < rollup->kpi_count; kpi++)
            declare(events, rollup->kpis[kpi].column);
    }
}
