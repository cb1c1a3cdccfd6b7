#include "catalog/search/opensearch/reader.h"

#include "catalog/search/db.h"
#include "catalog/search/opensearch/document.h"
#include "core/backoff.h"
#include "core/clock.h"

enum {
    MAX_HITS = 1000,
    SILENCE_LIMIT_S = GS_SEARCH_LIMIT_MS / 1000 + 10, /* a search says nothing until it ends */
};

static gs_status ask_once(gs_opensearch_reader *reader, const char *endpoint, const json_t *body,
                          json_t **out, gs_error *err)
{
    gs_opensearch_request request = {"POST", reader->view.alias, endpoint, .body = body,
                                     .silence_limit_s = SILENCE_LIMIT_S};
    gs_status status = gs_opensearch_try(reader->index->client, request, out, err);
    if (status == GS_NOT_FOUND) {
        status = gs_opensearch_index_relocate(reader->index, &reader->view, err);
        if (status == GS_OK)
            status = gs_opensearch_try(reader->index->client, request, out, err);
    }
    /* To callers, GS_NOT_FOUND would mean that an entry is absent. */
    return status == GS_NOT_FOUND ? GS_UNAVAILABLE : status;
}

json_t *gs_opensearch_ask(gs_opensearch_reader *reader, const char *endpoint, json_t *body)
{
    json_t *reply = NULL;
    gs_error *err = &reader->fault;
    if (reader->status == GS_OK)
        reader->status = gs_retry(ask_once(reader, endpoint, body, &reply, err), err);
    json_decref(body);
    return reply;
}

/* ---- Large entries ---- */

static gs_status set_source(void *hit, const gs_batch *rows, gs_error *err)
{
    (void)err;
    json_object_set_new(hit, "_source", gs_document_source_of_row(rows, 0));
    return GS_OK;
}

static gs_status complete(const gs_opensearch_index *index, json_t *hit, gs_error *err)
{
    int64_t revision = gs_json_int(json_object_get(hit, "_source"), "revision");
    gs_table *table;
    gs_status status = gs_journal_open(index->fs, index->options->location, false, &table, err);
    if (status == GS_OK)
        status = gs_journal_read(
            table, (gs_journal_range){revision - 1, revision, GS_START_OF_TIME, false}, set_source,
            hit, err);
    gs_table_close(table);
    if (status == GS_OK && gs_document_is_partial(json_object_get(hit, "_source")))
        return gs_fail(err, GS_FAILED, "the catalog's table lacks a revision that the index has");
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

json_t *gs_opensearch_source(gs_opensearch_reader *reader, json_t *hit)
{
    if (reader->status == GS_OK && gs_document_is_partial(json_object_get(hit, "_source")))
        reader->status = complete(reader->index, hit, &reader->fault);
    return reader->status == GS_OK ? json_object_get(hit, "_source") : NULL;
}

/* ---- Cursors ---- */

static json_t *hits_in(const json_t *reply)
{
    return json_object_get(json_object_get(reply, "hits"), "hits");
}

static void fetch(gs_hit_cursor *cursor)
{
    gs_opensearch_reader *reader = cursor->reader;
    if (cursor->reply) {
        json_t *last = json_array_get(hits_in(cursor->reply), cursor->next - 1);
        json_object_set(cursor->request, "search_after", json_object_get(last, "sort"));
        cursor->size *= 4;
    } else {
        cursor->deadline_ms = gs_monotonic_ms() + GS_SEARCH_LIMIT_MS;
    }
    if (reader->status == GS_OK && gs_monotonic_ms() > cursor->deadline_ms)
        reader->status = gs_fail(&reader->fault, GS_BAD_INPUT, GS_TOO_SLOW);
    cursor->size = GS_MIN(cursor->size, MAX_HITS);
    gs_json_set_int(cursor->request, "size", (int64_t)cursor->size);
    json_object_set_new(cursor->request, "track_total_hits", json_false());
    json_decref(cursor->reply);
    cursor->reply = gs_opensearch_ask(reader, GS_SEARCH_ENDPOINT, json_incref(cursor->request));
    cursor->next = 0;
}

json_t *gs_hit_cursor_next(gs_hit_cursor *cursor)
{
    if (!cursor->reply || cursor->next == cursor->size)
        fetch(cursor);
    json_t *hit = json_array_get(hits_in(cursor->reply), cursor->next++);
    return hit && gs_opensearch_source(cursor->reader, hit) ? hit : NULL;
}

void gs_hit_cursor_end(gs_hit_cursor *cursor)
{
    json_decref(cursor->reply);
    json_decref(cursor->request);
}

gs_hit_cursor gs_hit_cursor_of_all(gs_opensearch_reader *reader, json_t *query)
{
    return (gs_hit_cursor){reader, json_pack("{s:o, s:[s]}", "query", query, "sort", "revision"),
                           .size = MAX_HITS};
}
