#include "catalog/formats/stac.h"
#include "catalog/intake/admission.h"
#include "catalog/intake/provider.h"
#include "catalog/intake/rules.h"
#include "catalog/record.h"
#include "catalog/store/implied_collection.h"
#include "catalog/store/provenance.h"
#include "serve/stac/stac.h"

#include <fnmatch.h>

/* Replies with an error, and gives false, unless the caller is known to be allowed to write there.
 */
static bool may_write(const gs_catalog_context *catalog_context, gs_request *request,
                      gs_catalog_key key, const json_t *record)
{
    const gs_caller *caller = gs_request_caller(request);
    if (!caller->is_provider)
        return true;
    json_t *provider;
    gs_error err;
    gs_status status = gs_provider_get(catalog_context->catalog, caller->name, &provider, &err);
    if (status == GS_OK)
        status = record ? gs_provider_check_record(provider, record, "stac", &err)
                        : gs_provider_check_key(provider, key, &err);
    bool is_refused = status == GS_BAD_INPUT || status == GS_NOT_FOUND;
    if (status != GS_OK)
        gs_reply_error(request, is_refused ? 403 : 503, "%s", err.message);
    json_decref(provider);
    return status == GS_OK;
}

/* A member that the path implies may be left out of the body, and must not contradict it. */
static gs_status fill_or_check(json_t *record, const char *member, const char *value, gs_error *err)
{
    if (value && !json_object_get(record, member))
        gs_json_set_text(record, member, value);
    if (value && strcmp(gs_json_text(record, member), value) != 0)
        return gs_fail(err, GS_BAD_INPUT, "its %s must be \"%s\" here", member, value);
    return GS_OK;
}

/* Clients expect to read back their "datetime" with the zeros that its fraction ended in. */
static gs_status convert(const gs_catalog_context *catalog_context, json_t *record, gs_error *err)
{
    json_t *written = json_incref(json_object_get(gs_stac_fields(record), "datetime"));
    const char *text = json_is_string(written) ? json_string_value(written) : "";
    gs_status status = gs_convert_stac(catalog_context->settings->catalog->conversion, record, err);
    if (status == GS_OK && fnmatch("*T*:*:*.*0Z", text, 0) == 0)
        json_object_set(gs_stac_fields(record), "datetime", written);
    json_decref(written);
    return status;
}

/* Makes the edit that stores `record` at `key`, whose id may be NULL. The caller adds the original.
 */
static gs_status prepare(const gs_catalog_context *catalog_context, const gs_request *request,
                         gs_catalog_key key, json_t *record, gs_catalog_edit *out, gs_error *err)
{
    gs_status status =
        fill_or_check(record, "type", key.collection ? "Feature" : "Collection", err);
    if (status == GS_OK)
        status = fill_or_check(record, "id", key.id, err);
    if (status == GS_OK)
        status = fill_or_check(record, "collection", key.collection, err);
    if (status == GS_OK)
        status = convert(catalog_context, record, err);
    if (status != GS_OK)
        return status;
    gs_converted converted = {
        .stac = record, .format = "stac", .revised_us = gs_stac_updated_us(record)};
    return gs_admit_record(&converted, gs_request_caller(request)->name, out, err);
}

/* As gs_catalog_get, and as of all that any server has written. */
static gs_status get_latest(gs_catalog *catalog, gs_catalog_key key, json_t **out,
                            int64_t *revision, gs_error *err)
{
    *out = NULL;
    gs_status status = gs_catalog_refresh(catalog, err);
    return status == GS_OK ? gs_catalog_get(catalog, key, out, revision, err) : status;
}

static gs_status reply_created(gs_request *request, json_t *body, const gs_catalog_edit *edits,
                               size_t count, gs_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (edits[i].outcome == GS_UNMET || edits[i].outcome == GS_OUTDATED)
            return gs_fail(err, GS_CONFLICT, "the %s \"%s\" %s%s", edits[i].key.kind,
                           edits[i].key.id,
                           edits[i].outcome == GS_UNMET
                               ? "is there already; PUT replaces it"
                               : "was updated later than this revision, and then deleted",
                           count > 1 ? ". Those that were new have been added" : "");
    if (edits->document == body) {
        char *url = gs_stac_url(request, edits->key);
        gs_reply_header(request, "Location", url);
        gs_stac_link_record(request, body);
        free(url);
    }
    return gs_reply_json(request, 201, edits->key.collection ? GS_GEOJSON : GS_JSON,
                         json_incref(body));
}

/* Items go into a Collection that exists; a Collection may take the place of an implied one. */
static gs_status look_before_creating(gs_catalog *catalog, gs_catalog_edit *edit, gs_error *err)
{
    json_t *collection;
    int64_t revision = 0;
    gs_catalog_key key = {GS_COLLECTION, NULL,
                          edit->key.collection ? edit->key.collection : edit->key.id};
    gs_status status = get_latest(catalog, key, &collection, &revision, err);
    if (!edit->key.collection && gs_collection_is_implied(collection))
        edit->if_revision = revision;
    json_decref(collection);
    return status == GS_NOT_FOUND && !edit->key.collection ? GS_OK : status;
}

gs_status gs_stac_create(void *context, gs_request *request, gs_error *err)
{
    const char *collection = gs_request_segment(request, "collection");
    json_t *body;
    gs_status status = gs_request_json(request, &body, err);
    if (status != GS_OK)
        return status;
    const json_t *many = collection ? json_object_get(body, "features") : NULL;
    size_t count = GS_MAX(json_array_size(many), 1);
    gs_catalog_edit *edits = gs_alloc(count, sizeof *edits);
    gs_buffer *originals = gs_alloc(count, sizeof *originals);
    bool is_allowed = true;
    for (size_t i = 0; status == GS_OK && is_allowed && i < count; i++) {
        json_t *record = many ? json_array_get(many, i) : body;
        if (many && record)
            gs_json_append(&originals[i], record);
        status = prepare(context, request, (gs_catalog_key){.collection = collection}, record,
                         &edits[i], err);
        is_allowed = status != GS_OK || may_write(context, request, edits[i].key, record);
        edits[i].if_revision = GS_IF_ABSENT;
        edits[i].original = many ? gs_buffer_bytes(&originals[i]) : gs_request_body(request);
    }
    if (status == GS_OK && is_allowed)
        status = look_before_creating(gs_stac_catalog(context), edits, err);
    if (status == GS_OK && is_allowed)
        status = gs_catalog_write(gs_stac_catalog(context), edits, count, err);
    if (status == GS_OK && is_allowed)
        status = reply_created(request, body, edits, count, err);
    for (size_t i = 0; i < count; i++)
        gs_buffer_free(&originals[i]);
    free(originals);
    free(edits);
    return status;
}

/* RFC 7386. */
static void merge(json_t *target, json_t *patch)
{
    const char *name;
    json_t *value;
    json_object_foreach(patch, name, value)
    {
        if (json_is_object(value) && !json_is_object(json_object_get(target, name)))
            json_object_set_new(target, name, json_object());
        if (json_is_object(value))
            merge(json_object_get(target, name), value);
        else if (json_is_null(value))
            json_object_del(target, name);
        else
            json_object_set(target, name, value);
    }
}

/* A patched record keeps the original, the format and the source of the revision that it amends. */
static gs_status write_patched(gs_catalog *catalog, gs_catalog_edit *edit, gs_error *err)
{
    gs_provenance provenance;
    gs_catalog_edit patched = *edit;
    gs_status status = gs_catalog_provenance(catalog, edit->if_revision, &provenance, err);
    if (provenance.format) {
        patched.format = provenance.format;
        patched.provider = provenance.provider;
    }
    patched.original = gs_buffer_bytes(&provenance.original);
    if (status == GS_OK)
        status = gs_catalog_write(catalog, &patched, 1, err);
    edit->outcome = patched.outcome;
    gs_provenance_free(&provenance);
    return status;
}

/* PUT and PATCH. Starts again if another writer changes the record meanwhile. */
gs_status gs_stac_update(void *context, gs_request *request, gs_error *err)
{
    const gs_catalog_context *catalog_context = context;
    bool is_patch = gs_request_method_is(request, "PATCH");
    gs_catalog_key key = gs_stac_key(request);
    gs_catalog_edit edit = {.outcome = GS_UNMET};
    json_t *body;
    gs_status status = gs_request_json(request, &body, err);
    bool is_allowed = status == GS_OK && may_write(catalog_context, request, key, NULL);
    while (status == GS_OK && is_allowed && edit.outcome == GS_UNMET) {
        json_t *stored;
        int64_t revision = 0;
        status = get_latest(catalog_context->catalog, key, &stored, &revision, err);
        if (status == GS_OK && is_patch)
            merge(stored, body);
        json_t *record = is_patch ? stored : body;
        if (status == GS_OK)
            status = prepare(catalog_context, request, key, record, &edit, err);
        edit.if_revision = revision;
        edit.original = gs_request_body(request);
        is_allowed = status == GS_OK && may_write(catalog_context, request, key, record);
        if (is_allowed)
            status = is_patch ? write_patched(catalog_context->catalog, &edit, err)
                              : gs_catalog_write(catalog_context->catalog, &edit, 1, err);
        json_decref(stored);
    }
    if (status == GS_OK && edit.outcome == GS_OUTDATED)
        return gs_fail(err, GS_CONFLICT, "the stored revision was updated later than this one");
    return status == GS_OK && is_allowed ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}

gs_status gs_stac_delete(void *context, gs_request *request, gs_error *err)
{
    gs_catalog_edit edit = {.key = gs_stac_key(request),
                            .provider = gs_request_caller(request)->name};
    if (!may_write(context, request, edit.key, NULL))
        return GS_OK;
    gs_status status =
        edit.key.collection
            ? gs_catalog_write(gs_stac_catalog(context), &edit, 1, err)
            : gs_catalog_delete_collection(gs_stac_catalog(context), edit.key.id, err);
    return status == GS_OK ? gs_reply_bytes(request, 204, NULL, NULL) : status;
}
