#include "catalog/search/access.h"

#include "catalog/record.h"
#include "catalog/store/handle.h"
#include "core/clock.h"

#define RESTRICTION "restriction"
#define GRANT "grant"

enum {
    MAX_REASON_BYTES = 2000
};

static char *grant_id(const char *user, const char *collection)
{
    return gs_format("%zu %s %s", strlen(user), user, collection);
}

static bool holds_grant(const json_t *grant)
{
    return strcmp(gs_json_text(grant, "status"), "granted") == 0;
}

static bool is_granted(gs_index_reader *reader, const char *user, const char *collection)
{
    char *id = grant_id(user, collection);
    gs_bytes text = reader->backend->find(reader, (gs_catalog_key){GRANT, NULL, id}).document;
    json_t *grant = gs_json_parse(text);
    bool granted = holds_grant(grant);
    json_decref(grant);
    free(id);
    return granted;
}

json_t *gs_access_hidden_in(gs_index_reader *reader, gs_viewer viewer)
{
    json_t *hidden = viewer.is_admin ? json_object() : reader->backend->list(reader, RESTRICTION),
           *value;
    const char *collection;
    void *next;
    json_object_foreach_safe(hidden, next, collection, value)
    {
        if (viewer.user && is_granted(reader, viewer.user, collection))
            json_object_del(hidden, collection);
    }
    return hidden;
}

static json_t *hidden_from(gs_index_reader *reader, const void *viewer)
{
    return gs_access_hidden_in(reader, *(const gs_viewer *)viewer);
}

gs_status gs_access_hidden(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err)
{
    return gs_catalog_read(catalog, hidden_from, &viewer, out, err);
}

/* ---- Redacting ---- */

/* `spared` lists the members to keep, and ends with NULL. */
static void drop_members_with_links(json_t *object, const char *const *spared)
{
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, name, value)
    {
        char *text = json_dumps(value, JSON_ENCODE_ANY);
        bool drop = strstr(text, "://") || strstr(name, "://");
        for (size_t i = 0; spared[i]; i++)
            drop &= strcmp(name, spared[i]) != 0;
        if (drop)
            json_object_del(object, name);
        free(text);
    }
}

void gs_access_redact(const json_t *hidden, json_t *record)
{
    gs_catalog_key key = gs_record_key(record);
    if (!json_object_get(hidden, key.collection ? key.collection : key.id))
        return;
    json_object_set_new(record, "assets", json_object());
    json_object_set_new(record, "links", json_array());
    drop_members_with_links(record, (const char *[]){"id", "collection", "stac_extensions",
                                                     key.collection ? "properties" : NULL, NULL});
    if (!gs_stac_is_collection(record))
        drop_members_with_links(gs_stac_fields(record), (const char *[]){NULL});
    else if (!json_object_get(record, "description"))
        gs_json_set_text(record, "description", "A restricted collection");
    json_object_set_new(gs_stac_fields(record), GS_RESTRICTED, json_true());
}

gs_status gs_access_get(gs_catalog *catalog, gs_viewer viewer, gs_catalog_key key, json_t **out,
                        gs_error *err)
{
    json_t *record, *hidden = NULL;
    gs_status status = gs_catalog_get(catalog, key, &record, NULL, err);
    if (status == GS_OK)
        status = gs_access_hidden(catalog, viewer, &hidden, err);
    if (status == GS_OK)
        gs_access_redact(hidden, record);
    json_decref(hidden);
    return gs_hand_over(status, record, json_decref, out);
}

/* ---- Restrictions and grants ---- */

/* GS_NOT_FOUND unless the entry exists, as of all that any process has written. */
static gs_status check_exists(gs_catalog *catalog, const char *kind, const char *id, gs_error *err)
{
    json_t *entry = NULL;
    gs_status status = gs_catalog_refresh(catalog, err);
    if (status == GS_OK)
        status = gs_catalog_get(catalog, (gs_catalog_key){kind, NULL, id}, &entry, NULL, err);
    json_decref(entry);
    return status;
}

gs_status gs_access_restrict(gs_catalog *catalog, const char *collection, bool restricted,
                             gs_error *err)
{
    gs_status status = check_exists(catalog, RESTRICTION, collection, err);
    if (status == GS_NOT_FOUND)
        status = check_exists(catalog, GS_COLLECTION, collection, err);
    if (status == GS_NOT_FOUND && restricted)
        return gs_fail(err, status,
                       "there is no collection \"%s\"; to restrict it before its Items arrive, "
                       "first add its Collection",
                       collection);
    if (status != GS_OK)
        return status;
    json_t *restriction = restricted ? json_object() : NULL;
    gs_catalog_edit edit = {.key = {RESTRICTION, NULL, collection}, .document = restriction};
    status = gs_catalog_write(catalog, &edit, 1, err);
    json_decref(restriction);
    return status;
}

gs_status gs_access_restrictions(gs_catalog *catalog, json_t **out, gs_error *err)
{
    json_t *all, *restriction;
    const char *collection;
    gs_status status = gs_catalog_list(catalog, RESTRICTION, &all, err);
    *out = status == GS_OK ? json_array() : NULL;
    json_object_foreach(all, collection, restriction)
        json_array_append_new(*out, json_pack("{s:s}", "collection", collection));
    json_decref(all);
    return status;
}

static gs_status check_restricted(gs_catalog *catalog, const char *collection, gs_error *err)
{
    gs_status status = check_exists(catalog, RESTRICTION, collection, err);
    if (status == GS_NOT_FOUND)
        return gs_fail(err, status, "there is no restricted collection \"%s\"", collection);
    return status;
}

/* `reason` is NULL for a decision. */
static gs_status revise_grant(gs_catalog *catalog, const char *user, const char *collection,
                              const char *verdict, const char *reason, json_t **out, gs_error *err)
{
    char *id = grant_id(user, collection);
    gs_catalog_edit edit = {.key = {GRANT, NULL, id}, .outcome = GS_UNMET};
    json_t *grant = NULL;
    gs_status status = GS_OK;
    while (status == GS_OK && edit.outcome == GS_UNMET) {
        json_decref(grant);
        status = gs_catalog_get(catalog, edit.key, &grant, &edit.if_revision, err);
        if (status == GS_NOT_FOUND) {
            grant =
                json_pack("{s:s, s:s, s:s}", "user", user, "collection", collection, "reason", "");
            edit.if_revision = GS_IF_ABSENT;
            status = grant ? GS_OK : gs_fail(err, GS_BAD_INPUT, "names must be UTF-8");
        }
        if (status != GS_OK || (reason && holds_grant(grant)))
            break;
        if (reason)
            gs_json_set_text(grant, "reason", reason);
        gs_json_set_text(grant, "status", verdict);
        gs_json_set_text(grant, "updated", gs_timestamp_format(gs_now_us()).text);
        edit.document = grant;
        status = gs_catalog_write(catalog, &edit, 1, err);
    }
    free(id);
    return gs_hand_over(status, grant, json_decref, out);
}

gs_status gs_access_request(gs_catalog *catalog, const char *user, const char *collection,
                            const char *reason, json_t **out, gs_error *err)
{
    *out = NULL;
    if (strlen(reason) > MAX_REASON_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "a reason has at most %d bytes", MAX_REASON_BYTES);
    gs_status status = check_restricted(catalog, collection, err);
    return status == GS_OK ? revise_grant(catalog, user, collection, "requested", reason, out, err)
                           : status;
}

/* A grant can still be withdrawn after its user's token is gone. */
static gs_status check_user(gs_catalog *catalog, gs_access_decision decision, gs_error *err)
{
    if (decision.user_has_token)
        return GS_OK;
    char *id = grant_id(decision.user, decision.collection);
    gs_status status = decision.is_granted ? GS_NOT_FOUND : check_exists(catalog, GRANT, id, err);
    free(id);
    if (status == GS_NOT_FOUND)
        return gs_fail(err, status, "server.tokens has no user \"%s\" who may read the catalog",
                       decision.user);
    return status;
}

gs_status gs_access_decide(gs_catalog *catalog, gs_access_decision decision, json_t **out,
                           gs_error *err)
{
    *out = NULL;
    gs_status status = check_restricted(catalog, decision.collection, err);
    if (status == GS_OK)
        status = check_user(catalog, decision, err);
    return status == GS_OK
               ? revise_grant(catalog, decision.user, decision.collection,
                              decision.is_granted ? "granted" : "denied", NULL, out, err)
               : status;
}

gs_status gs_access_grants(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err)
{
    json_t *all, *grant;
    const char *id;
    gs_status status = gs_catalog_list(catalog, GRANT, &all, err);
    *out = status == GS_OK ? json_array() : NULL;
    json_object_foreach(all, id, grant)
    {
        if (viewer.is_admin ||
            (viewer.user && strcmp(gs_json_text_or_null(grant, "user"), viewer.user) == 0))
            json_array_append(*out, grant);
    }
    json_decref(all);
    return status;
}
