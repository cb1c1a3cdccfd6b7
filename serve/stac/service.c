#include "serve/services.h"
#include "serve/stac/stac.h"

static gs_status open_service(const gs_settings *settings, void *base, void **context,
                              gs_error *err)
{
    (void)base;
    if (!settings->catalog)
        return GS_OK;
    *context = gs_alloc(1, sizeof(gs_catalog_context));
    return gs_catalog_context_open(settings, GS_CATALOG_OR_NEW, *context, err);
}

static void close_service(void *context)
{
    gs_catalog_context_close(context);
    free(context);
}

static gs_status get_openapi(void *context, gs_request *request, gs_error *err)
{
    (void)context, (void)err;
    return gs_stac_reply_openapi(request, gs_stac_service.routes);
}

#define COLLECTION "/stac/collections/{collection}"
#define ITEM COLLECTION "/items/{item}"

const gs_service gs_stac_service = {
    .routes =
        (const gs_route[]){
            {"GET", "/stac", GS_READ, gs_stac_landing},
            {"GET", "/stac/conformance", GS_READ, gs_stac_conformance},
            {"GET", "/stac/api", GS_READ, get_openapi},
            {"GET", "/stac/queryables", GS_READ, gs_stac_queryables},
            {"GET", "/stac/search", GS_READ, gs_stac_items},
            {"POST", "/stac/search", GS_READ, gs_stac_items},
            {"GET", "/stac/counts", GS_READ, gs_stac_counts},
            {"POST", "/stac/counts", GS_READ, gs_stac_counts},
            {"GET", "/stac/revision", GS_READ, gs_stac_revision},
            {"GET", "/stac/collections", GS_READ, gs_stac_collections},
            {"POST", "/stac/collections", GS_PUSH, gs_stac_create},
            {"GET", COLLECTION, GS_READ, gs_stac_record},
            {"PUT", COLLECTION, GS_PUSH, gs_stac_update},
            {"PATCH", COLLECTION, GS_PUSH, gs_stac_update},
            {"DELETE", COLLECTION, GS_PUSH, gs_stac_delete},
            {"GET", COLLECTION "/queryables", GS_READ, gs_stac_queryables},
            {"PUT", COLLECTION "/restriction", GS_ADMIN, gs_stac_restrict},
            {"DELETE", COLLECTION "/restriction", GS_ADMIN, gs_stac_restrict},
            {"GET", COLLECTION "/items", GS_READ, gs_stac_items},
            {"POST", COLLECTION "/items", GS_PUSH, gs_stac_create},
            {"GET", ITEM, GS_READ, gs_stac_record},
            {"PUT", ITEM, GS_PUSH, gs_stac_update},
            {"PATCH", ITEM, GS_PUSH, gs_stac_update},
            {"DELETE", ITEM, GS_PUSH, gs_stac_delete},
            {"GET", ITEM "/original", GS_READ, gs_stac_original},
            {"GET", ITEM "/similar", GS_READ, gs_stac_similar},
            {"GET", "/stac/restrictions", GS_READ, gs_stac_restrictions},
            {"GET", "/stac/grants", GS_READ, gs_stac_grants},
            {"POST", "/stac/grants", GS_READ, gs_stac_request_grant},
            {"PUT", "/stac/grants/{collection}/{user}", GS_ADMIN, gs_stac_decide_grant},
            {"GET", "/stac/searches", GS_READ, gs_stac_searches},
            {"PUT", "/stac/searches/{name}", GS_READ, gs_stac_save_search},
            {"DELETE", "/stac/searches/{name}", GS_READ, gs_stac_save_search},
            {0},
        },
    .open = open_service,
    .close = close_service,
};
