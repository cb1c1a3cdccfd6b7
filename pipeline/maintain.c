#include "pipeline/maintain.h"

#include "pipeline/config/catalog.h"
#include "pipeline/config/recorded.h"
#include "table/checkpoint.h"

gs_status gs_table_context_check_rewritable(const gs_table_context *context, gs_error *err)
{
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_table_refresh(context->table, err);
    if (status == GS_OK)
        status = gs_table_context_check_table(context, err);
    if (status == GS_OK)
        status = gs_table_config_check(context, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(context->table, &checkpoint, err);
    gs_checkpoint_free(checkpoint);
    return status;
}

/* Another worker may have added a rollup since the round began, which has yet to count the rows. */
static gs_status check_config(const void *context, gs_error *err)
{
    return gs_table_config_check(context, err);
}

gs_status gs_maintain_events(const void *settings, gs_upkeep_round *round, gs_error *err)
{
    gs_table_context context;
    gs_status status = gs_table_context_open(settings, &context, err);
    if (status == GS_OK)
        status = gs_table_context_check_rewritable(&context, err);
    gs_upkeep_round checked = *round;
    checked.options.check_before_drop = check_config;
    checked.options.context = &context;
    if (status == GS_OK)
        status = gs_upkeep_events(context.table, &context.settings->rollups, &checked, err);
    round->report = checked.report;
    gs_table_context_close(&context);
    return status;
}

gs_status gs_maintain_catalog(const void *settings, gs_upkeep_round *round, gs_error *err)
{
    const gs_catalog_settings *catalog = ((const gs_settings *)settings)->catalog;
    gs_table *table;
    gs_status status = gs_table_open(catalog->opened_fs, catalog->location, &table, err);
    if (status == GS_OK)
        status = gs_upkeep_plain_table(table, round, err);
    gs_table_close(table);
    return status;
}
