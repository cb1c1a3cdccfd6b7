/* OpenSearch as a back end: its look-ups of entries, and the table of its functions. */
#include "catalog/search/opensearch/document.h"
#include "catalog/search/opensearch/query.h"
#include "catalog/search/opensearch/reader.h"

enum {
    IDS_A_REQUEST = 1000,
    MAX_KINDS = 10000,
};

static gs_opensearch_reader *own(gs_index_reader *reader)
{
    return (gs_opensearch_reader *)reader;
}

static gs_status begin_read(gs_search_index *index, gs_index_reader **out, gs_error *err)
{
    (void)err;
    gs_opensearch_index *self = (gs_opensearch_index *)index;
    *out = gs_new(gs_opensearch_reader, {&gs_opensearch_backend}, self,
                  gs_opensearch_index_view(self), .fetched = json_object());
    return GS_OK;
}

static gs_status end_read(gs_search_index *index, gs_index_reader *reader, gs_status status,
                          gs_error *err)
{
    (void)index;
    gs_opensearch_reader *self = own(reader);
    if (self->status != GS_OK) {
        status = self->status;
        *err = self->fault;
    }
    json_decref(self->fetched);
    free(self);
    return status;
}

static gs_index_progress progress(gs_index_reader *reader)
{
    return own(reader)->view.progress;
}

/* Takes `ids`. */
static void fetch(gs_opensearch_reader *self, json_t *ids)
{
    json_t *reply = gs_opensearch_ask(self, "/_mget", json_pack("{s:o}", "ids", ids));
    const json_t *documents = json_object_get(reply, "docs");
    for (size_t i = 0; i < json_array_size(documents); i++) {
        json_t *hit = json_array_get(documents, i), *source = gs_opensearch_source(self, hit);
        json_object_set(self->fetched, gs_json_text(hit, "_id"), source ? source : json_null());
    }
    json_decref(reply);
}

static void prefetch(gs_index_reader *reader, const gs_batch *rows)
{
    json_object_clear(own(reader)->fetched);
    for (size_t row = 0; row < rows->rows;) {
        json_t *ids = json_array();
        for (; row < rows->rows && json_array_size(ids) < IDS_A_REQUEST; row++) {
            gs_entry entry = gs_entry_of_row(rows, row);
            json_array_append_new(
                ids, json_string(gs_document_id(entry.kind, entry.collection, entry.id).hex));
        }
        fetch(own(reader), ids);
    }
}

static gs_indexed_entry find(gs_index_reader *reader, gs_catalog_key key)
{
    gs_opensearch_reader *self = own(reader);
    gs_hex_digest id =
        gs_document_id(gs_bytes_of(key.kind), gs_bytes_of(key.collection ? key.collection : ""),
                       gs_bytes_of(key.id));
    if (!json_object_get(self->fetched, id.hex))
        fetch(self, json_pack("[s]", id.hex));
    gs_entry entry = gs_document_entry(json_object_get(self->fetched, id.hex), NULL);
    return (gs_indexed_entry){entry.is_deleted ? 0 : entry.revision, entry.revised_us,
                              entry.document, entry.revision};
}

/* Takes `object`. */
static json_t *in_order_of_keys(json_t *object)
{
    gs_strings keys = {0};
    const char *key;
    json_t *sorted = json_object(), *value;
    json_object_foreach(object, key, value) gs_strings_add(&keys, key);
    gs_strings_sort_unique(&keys);
    for (size_t i = 0; i < keys.count; i++)
        json_object_set(sorted, keys.items[i], json_object_get(object, keys.items[i]));
    gs_strings_free(&keys);
    json_decref(object);
    return sorted;
}

/* A revision moves its entry to the end, so none is missed while others write. */
static json_t *list(gs_index_reader *reader, const char *kind)
{
    json_t *all = json_object();
    gs_hit_cursor cursor =
        gs_hit_cursor_of_all(own(reader), gs_dsl_and(gs_dsl_leaf("term", "kind", json_string(kind)),
                                                     gs_dsl_leaf("term", "deleted", json_false())));
    for (json_t *hit; (hit = gs_hit_cursor_next(&cursor));) {
        gs_entry entry = gs_document_entry(json_object_get(hit, "_source"), NULL);
        json_object_set_new(all, entry.id.data,
                            json_loads(entry.document.data, JSON_DECODE_ANY, NULL));
    }
    gs_hit_cursor_end(&cursor);
    return in_order_of_keys(all);
}

static json_t *kinds(gs_index_reader *reader)
{
    json_t *request =
               json_pack("{s:i, s:{s:{s:{s:s, s:i, s:{s:s}}}}}", "size", 0, "aggs", "kinds",
                         "terms", "field", "kind", "size", MAX_KINDS, "order", "_key", "asc"),
           *reply = gs_opensearch_ask(own(reader), GS_SEARCH_ENDPOINT, request),
           *all = json_array();
    const json_t *buckets = json_object_get(
        json_object_get(json_object_get(reply, "aggregations"), "kinds"), "buckets");
    for (size_t i = 0; i < json_array_size(buckets); i++)
        json_array_append(all, json_object_get(json_array_get(buckets, i), "key"));
    json_decref(reply);
    return all;
}

/* Takes `query`. */
static int64_t count_hits(gs_index_reader *reader, json_t *query)
{
    json_t *reply = gs_opensearch_ask(
        own(reader), GS_SEARCH_ENDPOINT,
        json_pack("{s:o, s:i, s:b}", "query", query, "size", 0, "track_total_hits", true));
    int64_t count = gs_json_int(json_object_get(json_object_get(reply, "hits"), "total"), "value");
    json_decref(reply);
    return count;
}

static bool has_items(gs_index_reader *reader, const char *collection)
{
    return count_hits(reader, gs_dsl_and(gs_dsl_facet("kind", GS_ITEM),
                                         gs_dsl_facet("collection", collection))) > 0;
}

/* There may be fewer by now, since entries can be revised during a check. */
static bool is_sound(gs_index_reader *reader, gs_entry_totals totals)
{
    return count_hits(reader, gs_dsl_range("revision", "lte", json_integer(totals.last))) <=
           totals.latest;
}

const gs_search_backend gs_opensearch_backend = {
    .open = gs_opensearch_index_open,
    .close = gs_opensearch_index_close,
    .refresh = gs_opensearch_index_refresh,
    .await_writer = gs_opensearch_index_await_writer,
    .begin_read = begin_read,
    .end_read = end_read,
    .progress = progress,
    .prefetch = prefetch,
    .find = find,
    .list = list,
    .kinds = kinds,
    .has_items = has_items,
    .is_sound = is_sound,
    .fill_page = gs_opensearch_fill_page,
    .count = gs_opensearch_count,
};
