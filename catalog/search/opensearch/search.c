/* Pages and counts from OpenSearch, whose candidates are tested here with the plan's own condition.
 */
#include "catalog/search/db.h"
#include "catalog/search/opensearch/document.h"
#include "catalog/search/opensearch/properties.h"
#include "catalog/search/opensearch/query.h"
#include "catalog/search/opensearch/reader.h"

#include <float.h>

enum {
    SPARE_HITS = 5, /* asked for beyond a page, since some candidates fail the test */
    BUCKETS_A_REQUEST = 10000,
};

/* ---- The exact test: the plan's SQL, on tables that hold one candidate ---- */

typedef struct {
    gs_opensearch_reader *reader;
    gs_db *db; /* NULL if the query is exact */
    sqlite3_stmt *condition;
    gs_buffer wkb;
} tester;

static tester begin_tests(gs_search_plan *plan)
{
    gs_opensearch_reader *reader = (gs_opensearch_reader *)plan->reader;
    tester self = {.reader = reader};
    if (reader->status == GS_OK && (plan->filter || plan->shapes.count > 0))
        reader->status = gs_db_open(":memory:", &self.db, &reader->fault);
    if (!self.db)
        return self;
    char *sql = gs_format(
        "WITH entries (revision, collection, id, time_us, start_us, end_us, cloud_cover, geometry)"
        "    AS (VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)),"
        "    documents (revision, document) AS (VALUES (?1, ?9))"
        " SELECT 1 FROM entries e WHERE TRUE%s",
        gs_buffer_text(&plan->where));
    self.condition = gs_db_prepare(self.db, sql, GS_SEARCH_LIMIT_MS);
    gs_shapes_bind(&plan->shapes, self.condition);
    free(sql);
    return self;
}

static bool passes(tester *self, const json_t *source)
{
    if (!self->db)
        return true;
    gs_entry entry = gs_document_entry(source, &self->wkb);
    gs_db_bind(self->db, self->condition, "ittiiidbt", entry.revision, entry.collection, entry.id,
               entry.time_us, entry.start_us, entry.end_us, entry.cloud_cover, entry.geometry,
               entry.document);
    return gs_db_number(self->db, self->condition);
}

static void end_tests(tester *self)
{
    gs_opensearch_reader *reader = self->reader;
    if (self->db)
        reader->status = gs_db_finish(self->db, reader->status, &reader->fault);
    gs_db_close(self->db);
    gs_buffer_free(&self->wkb);
}

/* ---- Pages ---- */

static json_t *sort_by(gs_search_plan *plan, gs_sort_field key)
{
    const char *order = key.is_descending ? "desc" : "asc";
    if (strcmp(key.name, "datetime") == 0)
        return json_pack("{s:s}", "time_us", order);
    if (strcmp(key.name, "id") == 0 || strcmp(key.name, "collection") == 0)
        return json_pack("{s:s}", key.name, order);
    /* OpenSearch's own stand-in for a missing number is infinite, which JSON cannot spell. */
    if (strcmp(key.name, GS_CLOUD_COVER) == 0)
        return json_pack("{s:{s:s, s:f}}", "cloud_cover", "order", order, "missing",
                         key.is_descending ? -DBL_MAX : DBL_MAX);
    return gs_property_sort(key.name, key.is_descending,
                            plan->search->of_collections ? "id" : "collection", plan->hidden);
}

static json_t *request_for(gs_search_plan *plan, const gs_pager *pager, size_t rank)
{
    json_t *sort = json_array();
    for (size_t i = 0; i < pager->key_count; i++)
        json_array_append_new(sort, sort_by(plan, pager->keys[i]));
    json_t *request = json_pack(
        "{s:o, s:o}", "query",
        gs_dsl_and(gs_dsl_of_plan(plan, GS_UPPER_BOUND), gs_dsl_of_rank(plan, rank)), "sort", sort);
    if (pager->after && rank == gs_pager_first_rank(pager)) {
        json_t *values = json_copy(pager->after);
        json_array_remove(values, 0);
        json_object_set_new(request, "search_after", values);
    }
    return request;
}

/* Whether each of the token's values has the type that its key's sort gives. */
static bool can_resume(gs_search_plan *plan, const gs_pager *pager)
{
    bool sound = true;
    for (size_t i = 0; pager->after && i < pager->key_count; i++) {
        json_t *sort = sort_by(plan, pager->keys[i]), *value = json_array_get(pager->after, 1 + i);
        sound &= json_object_get(sort, "_script") ? json_is_string(value) : !json_is_null(value);
        json_decref(sort);
    }
    return sound;
}

/* Raises `*newest` to the revisions that it adds. */
static void add_rank(gs_search_plan *plan, gs_pager *pager, tester *test, size_t rank,
                     int64_t *newest)
{
    gs_hit_cursor cursor = {test->reader, request_for(plan, pager, rank),
                            .size = gs_pager_room(pager) + 1 + (test->db ? SPARE_HITS : 0)};
    for (json_t *hit; (hit = gs_hit_cursor_next(&cursor));) {
        const json_t *source = json_object_get(hit, "_source");
        if (!passes(test, source))
            continue;
        if (!gs_pager_has_room(pager))
            break;
        gs_entry entry = gs_document_entry(source, NULL);
        json_t *place = json_pack("[I]", (json_int_t)rank);
        json_array_extend(place, json_object_get(hit, "sort"));
        gs_pager_add(pager, place, entry.document);
        *newest = GS_MAX(*newest, entry.revision);
    }
    gs_hit_cursor_end(&cursor);
}

void gs_opensearch_fill_page(gs_search_plan *plan, gs_pager *pager)
{
    tester test = begin_tests(plan);
    gs_opensearch_reader *reader = test.reader;
    if (reader->status == GS_OK && !can_resume(plan, pager))
        reader->status = gs_fail(&reader->fault, GS_BAD_INPUT, GS_WRONG_TOKEN);
    size_t ranks = GS_MAX(json_array_size(plan->ranks), 1);
    int64_t newest = 0;
    for (size_t rank = gs_pager_first_rank(pager); rank < ranks && !pager->page->token; rank++)
        add_rank(plan, pager, &test, rank, &newest);
    end_tests(&test);

    /* A record may have come after a restriction that came after the plan was made. A commit waits
     * for the index to have those before it, so that restriction can be read by now. */
    if (newest > reader->view.progress.revision)
        json_object_update_new(plan->hidden,
                               gs_access_hidden_in(plan->reader, plan->search->viewer));
}

/* ---- Counts: OpenSearch counts the lower bound, and the other candidates are tested ---- */

static void add_tally(json_t *counts, const gs_search_plan *plan, const char *tally, int64_t count)
{
    json_t *list = json_loads(tally, 0, NULL);
    const char *values[GS_TALLY_VALUES];
    for (size_t i = 0; i < GS_TALLY_VALUES; i++)
        values[i] = json_string_value(json_array_get(list, i));
    gs_counts_add(counts, plan, values, count);
    json_decref(list);
}

/* Takes `query`. */
static void aggregate(gs_search_plan *plan, json_t *query, json_t *counts)
{
    json_t *composite = json_pack("{s:i, s:[{s:{s:{s:s}}}]}", "size", BUCKETS_A_REQUEST, "sources",
                                  "tally", "terms", "field", "tally"),
           *request =
               json_pack("{s:o, s:i, s:b, s:{s:{s:o}}}", "query", query, "size", 0,
                         "track_total_hits", false, "aggs", "tallies", "composite", composite);
    for (bool more = true; more;) {
        json_t *reply = gs_opensearch_ask((gs_opensearch_reader *)plan->reader, GS_SEARCH_ENDPOINT,
                                          json_incref(request));
        const json_t *result = json_object_get(json_object_get(reply, "aggregations"), "tallies"),
                     *buckets = json_object_get(result, "buckets");
        for (size_t i = 0; i < json_array_size(buckets); i++) {
            const json_t *bucket = json_array_get(buckets, i);
            add_tally(counts, plan, gs_json_text(json_object_get(bucket, "key"), "tally"),
                      gs_json_int(bucket, "doc_count"));
        }
        more = json_array_size(buckets) == BUCKETS_A_REQUEST;
        json_object_set(composite, "after", json_object_get(result, "after_key"));
        json_decref(reply);
    }
    json_decref(request);
}

void gs_opensearch_count(gs_search_plan *plan, json_t *counts)
{
    json_t *certain = gs_dsl_and(gs_dsl_of_plan(plan, GS_LOWER_BOUND), gs_dsl_exists("tally")),
           *words = gs_dsl_of_rank(plan, 0);
    aggregate(plan, gs_dsl_and(json_incref(certain), json_incref(words)), counts);

    tester test = begin_tests(plan);
    gs_hit_cursor cursor = gs_hit_cursor_of_all(
        test.reader, gs_dsl_all(json_pack("[ooo]", gs_dsl_of_plan(plan, GS_UPPER_BOUND), words,
                                          gs_dsl_not(certain))));
    if (!plan->filter)
        json_object_set_new(cursor.request, "_source",
                            json_pack("{s:[s]}", "excludes", "stored.document"));
    for (json_t *hit; (hit = gs_hit_cursor_next(&cursor));) {
        const json_t *source = json_object_get(hit, "_source");
        if (passes(&test, source))
            add_tally(counts, plan, gs_json_text(source, "tally"), 1);
    }
    gs_hit_cursor_end(&cursor);
    end_tests(&test);
}
