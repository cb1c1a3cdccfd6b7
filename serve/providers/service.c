/* The providers' routes for records and rejects, and an Item's quicklook and UMM-G. */
#include "catalog/formats/stac.h"
#include "catalog/intake/batch.h"
#include "catalog/intake/provider.h"
#include "catalog/intake/quicklook_pool.h"
#include "catalog/intake/rejects.h"
#include "catalog/intake/worker.h"
#include "catalog/search/access.h"
#include "pipeline/catalog_context.h"
#include "serve/services.h"
#include "serve/stac/stac.h"

typedef struct {
    gs_catalog_intake intake;
    gs_intake_worker *worker;
    gs_quicklook_pool *quicklooks;
    atomic_bool stop;
} service;

/* A caller with one of the server's own tokens is a provider with no rules. */
static gs_status provider_of(const service *self, const gs_request *request, json_t **out,
                             gs_error *err)
{
    const gs_caller *caller = gs_request_caller(request);
    if (caller->is_provider)
        return gs_provider_get(self->intake.catalog, caller->name, out, err);
    *out = json_pack("{ss}", "name", caller->name);
    return GS_OK;
}

static gs_status push(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    json_t *provider;
    gs_status status = provider_of(self, request, &provider, err);
    if (status != GS_OK)
        return status;
    const char *name = gs_request_parameter(request, "name");
    const char *checksum = gs_request_parameter(request, "checksum");
    gs_intake_batch batch = {.intake = &self->intake};
    gs_intake_batch_push(&batch, (gs_submitter){provider, name ? name : "HTTP"},
                         gs_request_body(request), name,
                         checksum ? checksum : gs_request_header(request, "Content-Digest"));
    json_t *rejects = batch.rejects ? json_incref(batch.rejects) : json_array();
    status = gs_intake_batch_commit(&batch, err);
    if (status == GS_OK) {
        json_t *reply = gs_intake_counts_json(batch.counts);
        json_object_set(reply, "rejects", rejects);
        gs_reply_json(request, batch.counts.rejected > 0 ? 422 : 200, NULL, reply);
    }
    json_decref(rejects);
    json_decref(provider);
    return status;
}

static gs_status delete_item(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    json_t *provider;
    gs_status status = provider_of(self, request, &provider, err);
    if (status != GS_OK)
        return status;
    gs_intake_batch batch = {.intake = &self->intake};
    status = gs_intake_batch_delete(&batch, provider, gs_stac_key(request), err);
    json_decref(provider);
    if (status != GS_OK)
        return gs_reply_error(request, 403, "%s", err->message);
    status = gs_intake_batch_commit(&batch, err);
    if (status == GS_OK && !batch.counts.outcomes[GS_DELETED])
        return gs_fail(err, GS_NOT_FOUND, "there is no such Item");
    return status == GS_OK ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}

/* The caller's own, unless an administrator names a provider, or "*" for all, which is NULL. */
static const char *owner_of_rejects(const gs_request *request)
{
    const gs_caller *caller = gs_request_caller(request);
    const char *named = gs_request_parameter(request, "provider");
    if (!named || !(caller->rights & GS_ADMIN))
        return caller->name;
    return strcmp(named, "*") == 0 ? NULL : named;
}

static gs_status list_rejects(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    json_t *rejects = NULL;
    gs_status status =
        gs_intake_rejects(self->intake.catalog, owner_of_rejects(request), &rejects, err);
    return gs_stac_reply_list(request, status, "rejects", rejects);
}

static gs_status show_reject(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    gs_buffer bytes = {0};
    gs_status status = gs_intake_reject_bytes(self->intake.catalog, owner_of_rejects(request),
                                              gs_request_segment(request, "reject"), &bytes, err);
    if (status == GS_OK)
        gs_reply_bytes(request, 200, "application/octet-stream", &bytes);
    gs_buffer_free(&bytes);
    return status;
}

static gs_status clear_rejects(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    gs_status status =
        gs_intake_rejects_clear(self->intake.catalog, owner_of_rejects(request), err);
    return status == GS_OK ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}

static gs_status list_providers(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    json_t *providers = NULL;
    gs_status status = gs_providers_describe(self->intake.catalog, &providers, err);
    return gs_stac_reply_list(request, status, "providers", providers);
}

static gs_status get_item(const service *self, const gs_request *request, json_t **out,
                          gs_error *err)
{
    return gs_access_get(self->intake.catalog, gs_stac_viewer(request), gs_stac_key(request), out,
                         err);
}

static gs_status show_quicklook(void *context, gs_request *request, gs_error *err)
{
    service *self = context;
    json_t *item;
    gs_buffer image = {0};
    gs_status status = get_item(self, request, &item, err);
    if (status == GS_OK && json_object_get(gs_stac_fields(item), GS_RESTRICTED))
        status = gs_fail(err, GS_NOT_FOUND, "its collection is restricted");
    if (status == GS_OK)
        status = gs_quicklook_pool_get(self->quicklooks, item, &image, err);
    if (status == GS_OK)
        gs_reply_bytes(request, 200, gs_quicklook_type(gs_buffer_bytes(&image)), &image);
    gs_buffer_free(&image);
    json_decref(item);
    return status;
}

static gs_status show_umm_g(void *context, gs_request *request, gs_error *err)
{
    json_t *item;
    gs_status status = get_item(context, request, &item, err);
    if (status == GS_OK)
        gs_reply_json(request, 200, "application/vnd.nasa.cmr.umm+json", gs_item_to_umm_g(item));
    json_decref(item);
    return status;
}

static gs_status identify(void *context, const char *token, char **name, gs_error *err)
{
    service *self = context;
    json_t *provider;
    gs_status status = gs_provider_of_token(self->intake.catalog, token, &provider, err);
    *name = provider ? gs_strdup(gs_json_text(provider, "name")) : NULL;
    json_decref(provider);
    return status;
}

static gs_status open_service(const gs_settings *settings, void *base, void **context,
                              gs_error *err)
{
    const gs_intake_settings *intake = settings->catalog->intake;
    service *self = *context = gs_alloc(1, sizeof *self);
    gs_status status = gs_catalog_intake_open(base, &self->stop, &self->intake, err);
    self->quicklooks = gs_quicklook_pool_new(&self->intake);
    if (status == GS_OK && intake->in_server)
        status = gs_intake_worker_start(&self->intake, &intake->topic, &self->worker, err);
    return status;
}

static void close_service(void *context)
{
    service *self = context;
    self->stop = true;
    gs_intake_worker_finish(self->worker);
    gs_quicklook_pool_free(self->quicklooks);
    gs_catalog_intake_close(&self->intake);
    free(self);
}

const gs_service gs_provider_service = {
    .routes =
        (const gs_route[]){
            {"POST", "/api/records", GS_PUSH, push},
            {"DELETE", "/api/records/{collection}/{item}", GS_PUSH, delete_item},
            {"GET", "/api/records/rejects", GS_PUSH, list_rejects},
            {"DELETE", "/api/records/rejects", GS_PUSH, clear_rejects},
            {"GET", "/api/records/rejects/{reject}", GS_PUSH, show_reject},
            {"GET", "/api/providers", GS_ADMIN, list_providers},
            {"GET", "/stac/collections/{collection}/items/{item}/quicklook", GS_READ,
             show_quicklook},
            {"GET", "/stac/collections/{collection}/items/{item}/umm-g", GS_READ, show_umm_g},
            {0},
        },
    .base = &gs_stac_service,
    .open = open_service,
    .close = close_service,
    .identify = identify,
};
