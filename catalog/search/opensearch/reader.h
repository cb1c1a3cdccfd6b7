/* Reading the index in OpenSearch. Unlike SQLite's, a reader has no snapshot: it sees all revisions
 * up to its view's, and may see later ones. */
#pragma once
#include "catalog/search/opensearch/index.h"
#include "catalog/search/page.h"
#include "catalog/search/plan.h"

typedef struct {
    gs_index_reader base;
    gs_opensearch_index *index;
    gs_index_view view;
    json_t *fetched; /* from a document's id to its source, or to null if there is none */
    gs_status status;
    gs_error fault;
} gs_opensearch_reader;

/* The time limit is GS_SEARCH_LIMIT_MS. */
#define GS_SEARCH_ENDPOINT "/_search?timeout=60s"

/* Takes `body`. The caller releases the reply, which is NULL after a fault. */
json_t *gs_opensearch_ask(gs_opensearch_reader *reader, const char *endpoint, json_t *body);

/* The "_source" of a hit, with what its document left out read from the table. `hit` owns it. */
json_t *gs_opensearch_source(gs_opensearch_reader *reader, json_t *hit);

/* The hits of a search, fetched a few at first and then more at a time. Set the first three. */
typedef struct {
    gs_opensearch_reader *reader;
    json_t *request; /* with "query" and a "sort" that has no ties; the cursor takes it */
    size_t size;     /* of the first fetch */

    json_t *reply;
    size_t next;
    int64_t deadline_ms;
} gs_hit_cursor;

/* NULL after the last. It lasts until the next call. */
json_t *gs_hit_cursor_next(gs_hit_cursor *cursor);
void gs_hit_cursor_end(gs_hit_cursor *cursor);

/* For all the hits of `query`, which it takes, in order of revision. */
gs_hit_cursor gs_hit_cursor_of_all(gs_opensearch_reader *reader, json_t *query);

/* As in gs_search_backend. */
void gs_opensearch_fill_page(gs_search_plan *plan, gs_pager *pager);
void gs_opensearch_count(gs_search_plan *plan, json_t *counts);
