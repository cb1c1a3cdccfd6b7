/* Restrictions, grants and saved searches. */
#include "catalog/json.h"
#include "catalog/search/saved_search.h"
#include "serve/stac/stac.h"

gs_status gs_stac_restrict(void *context, gs_request *request, gs_error *err)
{
    gs_status status = gs_access_restrict(gs_stac_catalog(context), gs_stac_key(request).id,
                                          gs_request_method_is(request, "PUT"), err);
    return status == GS_OK ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}

gs_status gs_stac_restrictions(void *context, gs_request *request, gs_error *err)
{
    json_t *restrictions;
    gs_status status = gs_access_restrictions(gs_stac_catalog(context), &restrictions, err);
    return gs_stac_reply_list(request, status, "restrictions", restrictions);
}

gs_status gs_stac_grants(void *context, gs_request *request, gs_error *err)
{
    json_t *grants;
    gs_status status =
        gs_access_grants(gs_stac_catalog(context), gs_stac_viewer(request), &grants, err);
    return gs_stac_reply_list(request, status, "grants", grants);
}

gs_status gs_stac_request_grant(void *context, gs_request *request, gs_error *err)
{
    json_t *body, *grant = NULL;
    gs_status status = gs_request_json(request, &body, err);
    if (status == GS_OK)
        status = gs_access_request(gs_stac_catalog(context), gs_stac_viewer(request).user,
                                   gs_json_text(body, "collection"), gs_json_text(body, "reason"),
                                   &grant, err);
    return status == GS_OK ? gs_reply_json(request, 200, NULL, grant) : status;
}

gs_status gs_stac_decide_grant(void *context, gs_request *request, gs_error *err)
{
    json_t *body, *grant;
    gs_status status = gs_request_json(request, &body, err);
    if (status != GS_OK)
        return status;
    bool granted = strcmp(gs_json_text(body, "status"), "granted") == 0;
    if (!granted && strcmp(gs_json_text(body, "status"), "denied") != 0)
        return gs_fail(err, GS_BAD_INPUT, "status must be \"granted\" or \"denied\"");
    const gs_catalog_context *catalog_context = context;
    const char *user = gs_request_segment(request, "user");
    gs_access_decision decision = {
        .user = user,
        .collection = gs_stac_key(request).id,
        .is_granted = granted,
        .user_has_token = gs_token_has_right(catalog_context->settings->server, user, GS_READ),
    };
    status = gs_access_decide(catalog_context->catalog, decision, &grant, err);
    return status == GS_OK ? gs_reply_json(request, 200, NULL, grant) : status;
}

gs_status gs_stac_searches(void *context, gs_request *request, gs_error *err)
{
    json_t *searches;
    gs_status status =
        gs_saved_search_list(gs_stac_catalog(context), gs_stac_viewer(request), &searches, err);
    return gs_stac_reply_list(request, status, "searches", searches);
}

gs_status gs_stac_save_search(void *context, gs_request *request, gs_error *err)
{
    const gs_catalog_context *catalog_context = context;
    json_t *parameters = NULL;
    gs_status status =
        gs_request_method_is(request, "PUT") ? gs_request_json(request, &parameters, err) : GS_OK;
    if (parameters && !catalog_context->settings->catalog->matches_topic)
        return gs_fail(err, GS_CONFLICT, "the config has no catalog.matches_topic to publish to");
    if (status == GS_OK)
        status = gs_saved_search_put(catalog_context->catalog, gs_stac_viewer(request).user,
                                     gs_request_segment(request, "name"), parameters, err);
    return status == GS_OK ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}
