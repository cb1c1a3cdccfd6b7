/* A saved search stores the revision up to which its matches have been sent. A server that finds
 * more takes a 60 s lease on it, sends them, and then advances that revision. */
#include "catalog/search/saved_search.h"

#include "catalog/record.h"
#include "core/clock.h"
#include "core/timestamp.h"

#define SAVED "search"
#define LEASE_US (60 * GS_SECOND_US)

enum {
    MAX_PER_USER = 100,
    PAGE_RECORDS = 1000,
};

gs_status gs_saved_search_list(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err)
{
    json_t *all, *saved;
    const char *id;
    gs_status status = gs_catalog_list(catalog, SAVED, &all, err);
    *out = status == GS_OK ? json_array() : NULL;
    json_object_foreach(all, id, saved)
    {
        json_object_del(saved, "sent");
        json_object_del(saved, "claimed_until");
        if (viewer.is_admin || strcmp(gs_json_text_or_null(saved, "user"), viewer.user) == 0)
            json_array_append(*out, saved);
    }
    json_decref(all);
    return status;
}

static gs_status check(gs_catalog *catalog, const char *user, const char *name,
                       const json_t *parameters, gs_error *err)
{
    /* No record lies in this range of revisions, so only the parameters are tried. */
    gs_search trial = {parameters, .revised_after = INT64_MAX - 1, .revised_last = INT64_MAX};
    gs_search_page page;
    json_t *own = NULL;
    gs_status status = gs_catalog_search(catalog, &trial, &page, err);
    gs_search_page_free(&page);
    if (status == GS_OK)
        status = gs_saved_search_list(catalog, (gs_viewer){user, false}, &own, err);
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(own); i++)
        others += strcmp(gs_json_text_or_null(json_array_get(own, i), "name"), name) != 0;
    json_decref(own);
    if (others >= MAX_PER_USER)
        return gs_fail(err, GS_BAD_INPUT, "a user has at most %d saved searches", MAX_PER_USER);
    return status;
}

gs_status gs_saved_search_put(gs_catalog *catalog, const char *user, const char *name,
                              const json_t *parameters, gs_error *err)
{
    int64_t revision = 0;
    gs_status status = gs_catalog_refresh(catalog, err);
    if (status == GS_OK && parameters)
        status = check(catalog, user, name, parameters, err);
    if (status == GS_OK)
        status = gs_catalog_revision(catalog, &revision, err);
    if (status != GS_OK)
        return status;
    char *id = gs_format("%zu %s %s", strlen(user), user, name);
    json_t *saved = parameters ? json_pack("{s:s, s:s, s:O, s:I}", "user", user, "name", name,
                                           "search", parameters, "sent", (json_int_t)revision)
                               : NULL;
    gs_catalog_edit edit = {.key = {SAVED, NULL, id}, .document = saved};
    status = gs_catalog_write(catalog, &edit, 1, err);
    if (status == GS_OK && edit.outcome == GS_ABSENT)
        status = gs_fail(err, GS_NOT_FOUND, "you have no saved search \"%s\"", name);
    json_decref(saved);
    free(id);
    return status;
}

/* ---- Publishing ---- */

typedef struct {
    gs_catalog *catalog;
    gs_kafka_producer *producer;
    gs_catalog_key key;
    json_t *saved;
    int64_t revision; /* of `saved` */
} publication;

/* `*won` is false if someone else has changed it since it was read. */
static gs_status revise(publication *self, const char *member, int64_t value, bool *won,
                        gs_error *err)
{
    json_object_del(self->saved, "claimed_until");
    gs_json_set_int(self->saved, member, value);
    gs_catalog_edit edit = {
        .key = self->key, .document = self->saved, .if_revision = self->revision};
    gs_status status = gs_catalog_write(self->catalog, &edit, 1, err);
    *won = status == GS_OK && edit.outcome == GS_REPLACED;
    self->revision = edit.revision;
    return status;
}

static gs_status send_page(const publication *self, const gs_search_page *page, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(page->records); i++) {
        json_t *match = json_pack("{s:O, s:O, s:o}", "user", json_object_get(self->saved, "user"),
                                  "search", json_object_get(self->saved, "name"), "item",
                                  gs_search_fields(json_object_get(self->saved, "search"),
                                                   json_array_get(page->records, i)));
        char *text = json_dumps(match, JSON_COMPACT);
        status = gs_kafka_producer_send(self->producer,
                                        gs_bytes_of(gs_json_text_or_null(self->saved, "name")),
                                        gs_bytes_of(text), err);
        free(text);
        json_decref(match);
    }
    return status;
}

/* Everyone who reads the topic sees these, so the search runs as an anonymous user. */
static gs_status publish(publication *self, int64_t after, int64_t last, bool *done, gs_error *err)
{
    json_t *parameters = json_copy(json_object_get(self->saved, "search"));
    json_object_del(parameters, "token");
    json_object_del(parameters, "sortby");
    gs_json_set_int(parameters, "limit", PAGE_RECORDS);
    gs_search search = {parameters, .revised_after = after, .revised_last = last};
    gs_search_page page;
    bool has_lease = false;
    gs_status status = gs_catalog_search(self->catalog, &search, &page, err);
    *done = status == GS_OK && json_array_size(page.records) == 0;
    if (status == GS_OK && !*done)
        status = revise(self, "claimed_until", gs_now_us() + LEASE_US, &has_lease, err);
    while (has_lease && status == GS_OK && (status = send_page(self, &page, err)) == GS_OK &&
           page.token) {
        gs_json_set_text(parameters, "token", page.token);
        gs_search_page_free(&page);
        status = gs_catalog_search(self->catalog, &search, &page, err);
    }
    if (has_lease && status == GS_OK)
        status = gs_kafka_producer_flush(self->producer, err);
    if (has_lease && status == GS_OK)
        status = revise(self, "sent", last, done, err);
    gs_search_page_free(&page);
    json_decref(parameters);
    return status;
}

static gs_status publish_one(publication *self, int64_t last, json_t *looked, gs_error *err)
{
    gs_status status = gs_catalog_get(self->catalog, self->key, &self->saved, &self->revision, err);
    int64_t after = GS_MAX(gs_json_int(self->saved, "sent"), gs_json_int(looked, self->key.id));
    bool done = false;
    if (status == GS_OK && after < last && gs_json_int(self->saved, "claimed_until") < gs_now_us())
        status = publish(self, after, last, &done, err);
    if (done)
        gs_json_set_int(looked, self->key.id, last);
    json_decref(self->saved);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

gs_status gs_saved_search_publish(gs_catalog *catalog, gs_kafka_producer *producer, json_t *looked,
                                  gs_error *err)
{
    int64_t last;
    json_t *all = NULL, *saved;
    const char *id;
    gs_status status = gs_catalog_revision(catalog, &last, err);
    if (status == GS_OK)
        status = gs_catalog_list(catalog, SAVED, &all, err);
    /* One that fails, as when its region is gone, must not hold up the others. */
    json_object_foreach(all, id, saved)
    {
        gs_error fault;
        publication each = {catalog, producer, .key = {SAVED, NULL, id}};
        gs_status outcome = publish_one(&each, last, looked, &fault);
        if (outcome != GS_OK)
            status = gs_fail(err, outcome, "the saved search \"%s\" of %s: %s",
                             gs_json_text_or_null(saved, "name"),
                             gs_json_text_or_null(saved, "user"), fault.message);
    }
    json_decref(all);
    return status;
}
