#include "io/opensearch/bulk.h"

#include "core/backoff.h"

#include <inttypes.h>

enum {
    REQUEST_BYTES = 8 << 20
};

/* An equal version is written again ("gte"): the first write may have reached only the primary
 * shard, and a refusal would not say that the replicas have it. */
gs_status gs_bulk_add(gs_bulk *bulk, const char *id, int64_t version, json_t *document,
                      gs_error *err)
{
    gs_buffer_printf(&bulk->lines,
                     "{\"index\":{\"_id\":\"%s\",\"version\":%" PRId64
                     ",\"version_type\":\"external_gte\"}}\n",
                     id, version);
    gs_json_append(&bulk->lines, document);
    gs_buffer_append(&bulk->lines, "\n", 1);
    json_decref(document);
    return bulk->lines.size < REQUEST_BYTES ? GS_OK : gs_bulk_flush(bulk, err);
}

/* Moves `rest` past its first document. Empty if there is none. */
static gs_bytes take_document(gs_bytes *rest)
{
    gs_bytes taken = {rest->data, 0};
    for (int line = 0; line < 2 && taken.size < rest->size; line++) {
        const char *end = memchr(taken.data + taken.size, '\n', rest->size - taken.size);
        taken.size = (size_t)(end - taken.data) + 1;
    }
    *rest = (gs_bytes){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

/* A conflict means that a later version is there. */
static gs_status outcome_of(const json_t *item, gs_error *err)
{
    const json_t *result = json_object_get(item, "index");
    int64_t code = gs_json_int(result, "status");
    if (!result)
        return gs_fail(err, GS_FAILED, "OpenSearch's reply leaves out some of the documents");
    if (code / 100 == 2 || code == 409)
        return GS_OK;
    return gs_opensearch_explain(code, json_object_get(result, "error"), err);
}

/* Keeps the documents that were not stored. A failure that waiting cannot cure outranks others. */
static gs_status keep_failed(gs_bulk *bulk, const json_t *items, gs_error *err)
{
    gs_status status = GS_OK;
    gs_buffer failed = {0};
    gs_bytes rest = gs_buffer_bytes(&bulk->lines);
    for (size_t i = 0; rest.size > 0 && (status == GS_OK || status == GS_UNAVAILABLE); i++) {
        gs_bytes document = take_document(&rest);
        gs_status outcome = outcome_of(json_array_get(items, i), err);
        if (outcome != GS_OK) {
            status = outcome;
            gs_buffer_append(&failed, document.data, document.size);
        }
    }
    gs_buffer_append(&failed, rest.data, rest.size);
    gs_buffer_free(&bulk->lines);
    bulk->lines = failed;
    return status;
}

static gs_status send_once(gs_bulk *bulk, gs_error *err)
{
    gs_opensearch_request request = {"POST", bulk->alias,
                                     "/_bulk?require_alias=true&refresh=true&timeout=5s"
                                     "&filter_path=error,items.*.status,items.*.error",
                                     .lines = gs_buffer_bytes(&bulk->lines)};
    json_t *reply;
    gs_status status = gs_opensearch_try(bulk->client, request, &reply, err);
    if (status == GS_OK)
        status = keep_failed(bulk, json_object_get(reply, "items"), err);
    json_decref(reply);
    return status;
}

gs_status gs_bulk_flush(gs_bulk *bulk, gs_error *err)
{
    if (bulk->lines.size == 0)
        return GS_OK;
    gs_backoff backoff = {0};
    gs_status status;
    do {
        size_t before = bulk->lines.size;
        status = send_once(bulk, err);
        /* A cluster that takes some of the documents is busy, and not down. */
        if (bulk->lines.size < before)
            gs_backoff_end(&backoff);
    } while (gs_backoff_retry(&backoff, status, err));
    return status;
}

void gs_bulk_free(gs_bulk *bulk)
{
    gs_buffer_free(&bulk->lines);
}
