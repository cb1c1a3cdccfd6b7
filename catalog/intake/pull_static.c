/* A static STAC catalog, walked depth first. The cursor holds, for each level, the position of the
 * link that is being followed. Documents without such links are asked for only if they changed. */
#include "catalog/intake/pull_source.h"
#include "catalog/json.h"

enum {
    MAX_DEPTH = 32,
    MAX_FAILURES_IN_A_ROW = 20, /* after which it is the server that is down, not a document */
};

typedef struct {
    gs_pull *pull;
    json_t *trail;    /* the positions */
    json_t *catalogs; /* the addresses of those walked, as keys */
    bool is_retry;
} walk;

static gs_status visit(walk *self, const char *url, size_t depth, gs_error *err);

static gs_strings contents_of(const json_t *catalog, const char *base)
{
    gs_strings urls = {0};
    size_t i;
    json_t *link;
    json_array_foreach(json_object_get(catalog, "links"), i, link)
    {
        const char *rel = gs_json_text(link, "rel"), *href = gs_json_text(link, "href");
        if (strcmp(rel, "item") == 0 || strcmp(rel, "child") == 0) {
            char *url = gs_http_resolve(base, href);
            *gs_list_add(&urls) = url ? url : gs_strdup(href);
        }
    }
    return urls;
}

static gs_status visit_all(walk *self, const gs_strings *urls, size_t depth, gs_error *err)
{
    if (json_array_size(self->trail) == depth)
        json_array_append_new(self->trail, json_integer(0));
    json_t *position = json_array_get(self->trail, depth);
    gs_status status = GS_OK;
    for (size_t i = (size_t)json_integer_value(position); i < urls->count && status == GS_OK; i++) {
        const char *url = urls->items[i];
        if (!json_object_get(self->catalogs, url) && !gs_pull_document_is_queued(self->pull, url))
            status = visit(self, url, depth + 1, err);
        if (status != GS_OK)
            break;
        while (json_array_size(self->trail) > depth + 1)
            json_array_remove(self->trail, depth + 1);
        json_integer_set(position, (json_int_t)i + 1);
        status = gs_pull_save_if_due(self->pull, err);
    }
    return status;
}

/* The headers that ask for the document only if it differs from this one. */
static json_t *stamp_of(const gs_http_reply *reply)
{
    const char *tag = gs_http_header(reply, "ETag");
    return tag ? json_pack("{ss}", "If-None-Match", tag)
               : json_pack("{ss}", "If-Modified-Since", gs_http_header(reply, "Last-Modified"));
}

static gs_status read_document(gs_pull *pull, const char *url, const gs_fetched *fetched,
                               bool is_root, gs_strings *contents, gs_error *err)
{
    json_t *document = gs_json_parse(gs_buffer_bytes(&fetched->reply.body));
    if (is_root && !json_is_array(json_object_get(document, "links"))) {
        json_decref(document);
        return gs_fail(err, GS_BAD_INPUT, "the reply is not a STAC Catalog or Collection");
    }
    *contents = contents_of(document, fetched->url);
    size_t first_reject = gs_pull_document_begin(pull, url);
    bool is_mere_catalog =
        json_object_get(document, "links") && !json_object_get(document, "extent") &&
        !json_object_get(document, "assets") &&
        (contents->count > 0 || strcmp(gs_json_text(document, "type"), "Catalog") == 0);
    if (!is_mere_catalog)
        gs_pull_add_reply(pull, fetched, NULL);
    gs_pull_document_done(pull, url, first_reject,
                          contents->count > 0 ? NULL : stamp_of(&fetched->reply));
    json_decref(document);
    return GS_OK;
}

/* Fails only for what concerns the whole source. */
static gs_status visit(walk *self, const char *url, size_t depth, gs_error *err)
{
    gs_pull *pull = self->pull;
    bool is_root = depth == 0 && !self->is_retry;
    json_t *stamp = depth > 0 ? gs_pull_document_stamp(pull, url) : NULL;
    gs_fetched fetched = {0};
    gs_strings contents = {0};
    gs_status status = depth < MAX_DEPTH
                           ? gs_pull_fetch(pull, url, stamp, NULL, &fetched, err)
                           : gs_fail(err, GS_BAD_INPUT, "it is over %d catalogs deep", MAX_DEPTH);
    bool is_outage = status == GS_UNAVAILABLE && fetched.reply.code / 100 != 4;
    pull->failures_in_a_row = is_outage ? pull->failures_in_a_row + 1 : 0;
    if (status == GS_OK && fetched.reply.code != 304) {
        status = read_document(pull, url, &fetched, is_root, &contents, err);
    } else if ((status == GS_UNAVAILABLE || status == GS_BAD_INPUT) && !is_root &&
               !fetched.not_before_us && !*pull->intake->stop &&
               pull->failures_in_a_row <= MAX_FAILURES_IN_A_ROW) {
        gs_pull_document_failed(pull, url, status, err, (gs_bytes){0}, NULL);
        status = GS_OK;
    }
    gs_fetched_free(&fetched);
    json_decref(stamp);

    if (contents.count > 0) {
        json_object_set_new(self->catalogs, url, json_true());
        status = visit_all(self, &contents, depth, err);
    }
    gs_strings_free(&contents);
    return status;
}

static gs_status pass(gs_pull *pull, gs_error *err)
{
    walk self = {pull, gs_json_ensure(pull->state, "cursor", json_array), json_object(), false};
    gs_status status = visit(&self, pull->address, 0, err);
    json_decref(self.catalogs);
    return status;
}

static gs_status retry(gs_pull *pull, const char *address, gs_error *err)
{
    walk self = {pull, json_array(), json_object(), true};
    gs_status status = visit(&self, address, 0, err);
    json_decref(self.trail);
    json_decref(self.catalogs);
    return status;
}

const gs_pull_source gs_static_source = {"static", pass, retry};
