/* Searches that come in pages: a STAC API's, and CMR's for granules.
 *
 * The cursor is the request for the next page, shaped as a STAC link. A pass asks for what has been
 * revised since the one before, and now and then for everything, since some publishers add records
 * that are dated earlier. */
#include "catalog/formats/stac.h"
#include "catalog/intake/checksum.h"
#include "catalog/intake/pull_source.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <strings.h>

/* A record takes a while to become searchable. */
#define OVERLAP_US (600 * GS_SECOND_US)
#define FULL_PASS_EVERY_US (7 * GS_DAY_US)

enum {
    ERRORS_TAKEN_AS_REFUSAL = 4
};

typedef struct {
    /* The first request. `since` is NULL to ask for everything. */
    json_t *(*first)(const char *address, const char *since);
    /* Adds a page's records, and sets `*next` unless it is the last. */
    gs_status (*read)(gs_pull *pull, const json_t *request, const gs_fetched *page,
                      int64_t *newest_us, json_t **next, gs_error *err);
} pager;

/* The address's own parameters win over ours. */
static void add_parameter(gs_buffer *url, const char *name, const char *value)
{
    const char *query = strchr(gs_buffer_text(url), '?');
    for (const char *at = query; at; at = strchr(at + 1, '&'))
        if (gs_text_starts_with(at + 1, name) && strchr("=[%", at[1 + strlen(name)]))
            return;
    gs_buffer_printf(url, "%c%s=", query ? '&' : '?', name);
    gs_http_append_escaped(url, gs_bytes_of(value));
}

/* ---- STAC ---- */

static json_t *first_of_stac(const char *address, const char *since)
{
    gs_buffer url = {0};
    gs_buffer_printf(&url, "%s", address);
    add_parameter(&url, "limit", "100");
    if (since && !strstr(address, "filter")) {
        char *filter = gs_format("updated >= TIMESTAMP('%s') OR updated IS NULL", since);
        add_parameter(&url, "filter", filter);
        add_parameter(&url, "filter-lang", "cql2-text");
        free(filter);
    }

    /* A landing page may refuse the parameters, so they wait for the link that it gives. */
    char *name = gs_href_file_name(address);
    bool is_search = strcmp(name, "search") == 0 || strcmp(name, "items") == 0;
    const char *full = gs_buffer_text(&url);
    json_t *request =
        json_pack("{ss ss}", "href", is_search ? full : address, "query", strchr(full, '?') + 1);
    free(name);
    gs_buffer_free(&url);
    return request;
}

static json_t *find_link(const json_t *page, const char *rel)
{
    size_t i;
    json_t *link;
    json_array_foreach(json_object_get(page, "links"), i, link)
    {
        if (strcmp(gs_json_text(link, "rel"), rel) == 0)
            return link;
    }
    return NULL;
}

static json_t *request_of_link(json_t *link, const json_t *previous, const char *url)
{
    json_t *request = json_pack("{ss}", "href", url);
    bool posts = strcasecmp(gs_json_text(link, "method"), "POST") == 0;
    static const char *const parts[] = {"headers", "body"};
    for (size_t i = 0; i < 1U + posts; i++) {
        json_t *part = gs_json_ensure(request, parts[i], json_object);
        if (json_is_true(json_object_get(link, "merge")))
            json_object_update(part, json_object_get(previous, parts[i]));
        json_object_update(part, json_object_get(link, parts[i]));
    }
    return request;
}

static gs_status read_stac(gs_pull *pull, const json_t *request, const gs_fetched *fetched,
                           int64_t *newest_us, json_t **next, gs_error *err)
{
    json_t *page = gs_json_parse(gs_buffer_bytes(&fetched->reply.body));
    bool is_page = json_is_array(json_object_get(page, "features"));

    /* A landing page or a Collection leads on to its Items. */
    json_t *link = find_link(page, is_page                       ? "next"
                                   : gs_stac_is_collection(page) ? "items"
                                                                 : "search");
    char *url = link ? gs_http_resolve(fetched->url, gs_json_text(link, "href")) : NULL;
    gs_status status = GS_OK;
    if (!url && (link || !is_page))
        status = gs_fail(err, GS_UNAVAILABLE,
                         "the reply is not a page of a STAC API, or has a malformed link");
    if (is_page || gs_stac_is_collection(page))
        gs_pull_add_reply(pull, fetched, is_page ? newest_us : NULL);
    if (url && is_page)
        *next = request_of_link(link, request, url);
    else if (url)
        *next = json_pack("{ss++}", "href", url, strchr(url, '?') ? "&" : "?",
                          gs_json_text(request, "query"));
    free(url);
    json_decref(page);
    return status;
}

/* ---- CMR ---- */

static json_t *first_of_cmr(const char *address, const char *since)
{
    gs_buffer url = {0};
    gs_buffer_printf(&url, "%s", address);
    add_parameter(&url, "page_size", "500");
    add_parameter(&url, "sort_key", "revision_date");
    if (since)
        add_parameter(&url, "updated_since", since);
    json_t *request = json_pack("{ss s{ss}}", "href", gs_buffer_text(&url), "headers", "Accept",
                                "application/vnd.nasa.cmr.umm_results+json");
    gs_buffer_free(&url);
    return request;
}

static gs_status read_cmr(gs_pull *pull, const json_t *request, const gs_fetched *fetched,
                          int64_t *newest_us, json_t **next, gs_error *err)
{
    json_t *page = gs_json_parse(gs_buffer_bytes(&fetched->reply.body));
    bool is_page = json_is_array(json_object_get(page, "items"));
    json_decref(page);
    if (!is_page)
        return gs_fail(err, GS_UNAVAILABLE,
                       "the reply is not UMM JSON; a CMR address is such as "
                       "/search/granules.umm_json?short_name=NAME");
    /* CMR answers a search that took too long with a part of it. Its API page misspells
     * the header that says so. */
    const char *timed_out = gs_http_header(&fetched->reply, "CMR-Timed-Out");
    if (timed_out && strcasecmp(timed_out, "true") == 0)
        return gs_fail(err, GS_UNAVAILABLE, "CMR timed out");
    const char *after = gs_http_header(&fetched->reply, "CMR-Search-After");
    if (gs_pull_add_reply(pull, fetched, newest_us) > 0 && after) {
        *next = json_deep_copy(request);
        gs_json_set_text(json_object_get(*next, "headers"), "CMR-Search-After", after);
    }
    return GS_OK;
}

/* ---- Both ---- */

static void begin_pass(gs_pull *pull, const pager *kind, bool is_full)
{
    int64_t since_us = gs_state_time(pull->state, "since") - OVERLAP_US;
    is_full |= since_us <= 0;
    gs_timestamp_text since = gs_timestamp_format(since_us - since_us % GS_SECOND_US);
    json_t *cursor =
        json_pack("{so sb}", "request", kind->first(pull->address, is_full ? NULL : since.text),
                  "is_full", is_full);
    gs_state_set_time(cursor, "started", gs_now_us());
    json_object_set_new(pull->state, "cursor", cursor);
}

/* What changes during a pass may be on a page that is behind us, so the next starts no later than
 * this one did. The publisher's own dates guard against its clock being slower than ours. */
static void end_pass(gs_pull *pull, const json_t *cursor)
{
    int64_t started_us = gs_state_time(cursor, "started"),
            newest_us = gs_state_time(cursor, "newest");
    if (newest_us)
        gs_state_set_time(pull->state, "since", GS_MIN(started_us, newest_us));
    if (json_is_true(json_object_get(cursor, "is_full")))
        gs_state_set_time(pull->state, "last_full", started_us);
}

static bool is_repeated(json_t *visited, const json_t *request)
{
    char *text = json_dumps(request, JSON_SORT_KEYS);
    gs_hex_digest key = gs_sha256(gs_bytes_of(text));
    free(text);
    bool was_visited = json_object_get(visited, key.hex);
    json_object_set_new(visited, key.hex, json_true());
    return was_visited;
}

/* `*code` is the status of the server's last reply. */
static gs_status follow_cursor(gs_pull *pull, const pager *kind, long *code, gs_error *err)
{
    json_t *cursor = json_object_get(pull->state, "cursor"), *visited = json_object();
    gs_status status = GS_OK;
    while (status == GS_OK && json_object_get(cursor, "request")) {
        const json_t *request = json_object_get(cursor, "request");
        gs_fetched page = {0};
        json_t *next = NULL;
        int64_t newest_us = gs_state_time(cursor, "newest");
        status = is_repeated(visited, request)
                     ? gs_fail(err, GS_BAD_INPUT, "its pages lead round in a circle")
                     : gs_pull_fetch(pull, gs_json_text(request, "href"),
                                     json_object_get(request, "headers"),
                                     json_object_get(request, "body"), &page, err);
        *code = page.reply.code;
        if (status == GS_OK)
            status = kind->read(pull, request, &page, &newest_us, &next, err);
        if (status == GS_OK) {
            gs_state_set_time(cursor, "newest", newest_us);
            json_object_del(cursor, "request");
            json_object_set_new(cursor, "request", next);
            status = next ? gs_pull_save(pull, err) : GS_OK;
        }
        gs_fetched_free(&page);
    }
    if (status == GS_OK)
        end_pass(pull, cursor);
    json_decref(visited);
    return status;
}

static gs_status run_pass(gs_pull *pull, const pager *kind, gs_error *err)
{
    bool is_resumed = json_object_get(pull->state, "cursor");
    if (!is_resumed)
        begin_pass(pull, kind,
                   gs_now_us() - gs_state_time(pull->state, "last_full") > FULL_PASS_EVERY_US);
    bool is_full = json_is_true(json_object_get(json_object_get(pull->state, "cursor"), "is_full"));
    long code = 0;
    gs_status status = follow_cursor(pull, kind, &code, err);

    /* The cursor has expired, or the server does not know the filter. */
    bool is_refused =
        code == 400 || code == 404 || code == 410 || code == 422 || code == 501 ||
        (code == 500 && gs_json_int(pull->state, "failures") >= ERRORS_TAKEN_AS_REFUSAL);
    if (status != GS_OK && is_refused && (is_resumed || !is_full)) {
        begin_pass(pull, kind, true);
        status = follow_cursor(pull, kind, &code, err);
    }
    if (status == GS_BAD_INPUT)
        json_object_del(pull->state, "cursor");
    return status;
}

static gs_status pass_over_stac(gs_pull *pull, gs_error *err)
{
    return run_pass(pull, &(pager){first_of_stac, read_stac}, err);
}

static gs_status pass_over_cmr(gs_pull *pull, gs_error *err)
{
    return run_pass(pull, &(pager){first_of_cmr, read_cmr}, err);
}

const gs_pull_source gs_stac_api_source = {"stac-api", pass_over_stac, NULL};
const gs_pull_source gs_cmr_source = {"cmr", pass_over_cmr, NULL};
