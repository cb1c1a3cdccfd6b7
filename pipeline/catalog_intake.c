#include "pipeline/catalog_intake.h"

gs_status gs_catalog_intake_open(const gs_catalog_context *catalog_context, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err)
{
    const gs_catalog_settings *settings = catalog_context->settings->catalog;
    *out = (gs_catalog_intake){
        .catalog = catalog_context->catalog,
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
