#include "pipeline/catalog_context.h"

static gs_status load_layers(gs_catalog_context *table_context, gs_error *err)
{
    const gs_settings *settings = table_context->settings;
    if (!settings->table.location)
        return gs_reference_snapshot_load(settings->enrich.layers, settings->enrich.layer_count,
                                          NULL, settings->threads,
                                          &table_context->reference_snapshot, err);
    gs_table_context_close(&table_context->events);
    gs_status status = gs_table_context_open(settings, &table_context->events, err);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return status;
    gs_reference_options options = gs_table_context_reference_options(&table_context->events);
    status = gs_reference_open_to_read(&options, &table_context->reference, err);
    if (status == GS_OK)
        gs_reference_follow(table_context->reference);
    return status;
}

static gs_status current_snapshot(void *context, gs_reference_snapshot **out, gs_error *err)
{
    gs_catalog_context *table_context = context;
    gs_status status = table_context->reference_snapshot || table_context->reference
                           ? GS_OK
                           : load_layers(table_context, err);
    if (status == GS_OK)
        *out = table_context->reference_snapshot
                   ? gs_reference_snapshot_retain(table_context->reference_snapshot)
                   : gs_reference_current(table_context->reference, NULL);
    return status;
}

gs_status gs_catalog_context_options(const gs_settings *settings, gs_catalog_options *out,
                                     gs_error *err)
{
    const gs_catalog_settings *catalog = settings->catalog;
    if (!catalog)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the config has no catalog; add \"catalog: {location: warehouse/catalog}\"");
    *out = (gs_catalog_options){
        .location = catalog->location, .fs = catalog->fs, .index_path = catalog->index_path};
    return GS_OK;
}

gs_status gs_catalog_context_open(const gs_settings *settings, gs_catalog_opening opening,
                                  gs_catalog_context *out, gs_error *err)
{
    *out = (gs_catalog_context){.settings = settings};
    gs_catalog_options options;
    gs_status status = gs_catalog_context_options(settings, &options, err);
    if (status != GS_OK)
        return status;
    options.reference_snapshot = settings->enrich.layer_count > 0 ? current_snapshot : NULL;
    options.snapshot_context = out;
    options.create = opening == GS_CATALOG_OR_NEW;
    options.reindex = opening == GS_CATALOG_REINDEXED;
    return gs_catalog_open(&options, &out->catalog, err);
}

void gs_catalog_context_close(gs_catalog_context *table_context)
{
    gs_catalog_close(table_context->catalog);
    gs_reference_snapshot_release(table_context->reference_snapshot);
    gs_reference_close(table_context->reference);
    gs_table_context_close(&table_context->events);
    *table_context = (gs_catalog_context){0};
}
