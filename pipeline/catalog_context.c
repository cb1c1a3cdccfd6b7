#include "pipeline/catalog_context.h"

static gs_status load_layers(gs_catalog_context *context, gs_error *err)
{
    const gs_settings *settings = context->settings;
    if (!settings->table.location)
        return gs_reference_snapshot_load(settings->enrich.layers, settings->enrich.layer_count,
                                          NULL, settings->store, settings->threads,
                                          &context->reference_snapshot, err);
    gs_table_context_close(&context->events);
    gs_status status = gs_table_context_open(settings, &context->events, err);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return status;
    gs_reference_options options = gs_table_context_reference_options(&context->events);
    status = gs_reference_open_to_read(&options, &context->reference, err);
    if (status == GS_OK)
        gs_reference_follow(context->reference);
    return status;
}

static gs_status current_snapshot(void *argument, gs_reference_snapshot **out, gs_error *err)
{
    gs_catalog_context *context = argument;
    gs_status status =
        context->reference_snapshot || context->reference ? GS_OK : load_layers(context, err);
    if (status == GS_OK)
        *out = context->reference_snapshot
                   ? gs_reference_snapshot_retain(context->reference_snapshot)
                   : gs_reference_current(context->reference, NULL);
    return status;
}

gs_status gs_catalog_context_options(const gs_settings *settings, gs_catalog_options *out,
                                     gs_error *err)
{
    const gs_catalog_settings *catalog = settings->catalog;
    if (!catalog)
        return gs_fail(err, GS_BAD_CONFIG,
                       "the config has no catalog; add \"catalog: {location: warehouse/catalog}\"");
    *out = (gs_catalog_options){.location = catalog->location,
                                .fs = catalog->fs,
                                .index_path = catalog->index_path,
                                .opensearch = catalog->opensearch};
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

void gs_catalog_context_close(gs_catalog_context *context)
{
    gs_catalog_close(context->catalog);
    gs_reference_snapshot_release(context->reference_snapshot);
    gs_reference_close(context->reference);
    gs_table_context_close(&context->events);
    *context = (gs_catalog_context){0};
}

gs_status gs_catalog_intake_open(const gs_catalog_context *context, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err)
{
    const gs_catalog_settings *settings = context->settings->catalog;
    *out = (gs_catalog_intake){
        .catalog = context->catalog,
        .conversion = settings->conversion,
        .location = settings->location,
        .http = gs_http_new(),
        .retry = settings->intake->retry,
        .quicklook_cache_bytes = settings->intake->quicklook_cache_bytes,
        .stop = stop,
    };
    return gs_fs_open(settings->location, &settings->fs, &out->fs, err);
}

void gs_catalog_intake_close(gs_catalog_intake *intake)
{
    gs_fs_close(intake->fs);
    gs_http_free(intake->http);
}
