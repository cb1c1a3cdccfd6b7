#include "ingest/avro/registry_cache.h"

#include "core/clock.h"

enum {
    MAX_SCHEMAS = 1000,
    MAX_UNKNOWN_IDS = 1000,
    UNKNOWN_FOR_MS = 1000,
    ASKING_LIMIT_MS = 5000,
};

typedef struct {
    gs_schema_id id;
    gs_writer_schema schema;
    bool unknown;
    int64_t asked_ms;
} entry;

struct gs_registry_cache {
    gs_registry *registry;
    GS_LIST(entry) entries; /* oldest first */
    int64_t asking_ms;      /* spent on the batch at hand */
};

gs_status gs_registry_cache_new(const char *url, gs_registry_cache **out, gs_error *err)
{
    gs_registry *registry;
    *out = NULL;
    gs_status status = gs_registry_new(url, &registry, err);
    if (status == GS_OK) {
        *out = gs_alloc(1, sizeof **out);
        (*out)->registry = registry;
    }
    return status;
}

static void free_entry(entry *cached)
{
    gs_avro_decoder_free(cached->schema.decoder);
    free(cached->schema.problem);
}

void gs_registry_cache_free(gs_registry_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->entries.count; i++)
        free_entry(&cache->entries.items[i]);
    free(cache->entries.items);
    gs_registry_free(cache->registry);
    free(cache);
}

static gs_status fetch_decoder(gs_registry *registry, const gs_schema_id *id, gs_avro_decoder **out,
                               gs_error *err)
{
    gs_strings schemas = {0};
    gs_status status = gs_registry_fetch(registry, id, &schemas, err);
    if (status == GS_OK) {
        gs_strings references = {.items = schemas.items, .count = schemas.count - 1};
        gs_bytes schema = gs_bytes_of(schemas.items[references.count]);
        status = gs_avro_decoder_new(schema, &references, out, err);
    }
    gs_strings_free(&schemas);
    return status == GS_OK ? GS_OK
                           : gs_fail_in(err, status, "schema %s", gs_schema_id_format(id).text);
}

static gs_status learn(gs_registry_cache *cache, const gs_schema_id *id, gs_writer_schema *out,
                       gs_error *err)
{
    if (cache->asking_ms > ASKING_LIMIT_MS) {
        cache->asking_ms = 0;
        return gs_fail(err, GS_UNAVAILABLE,
                       "still asking the schema registry about the many ids in these messages; "
                       "if they are not in Confluent's framing, set \"schema\", not \"registry\"");
    }
    entry fresh = {.id = *id, .asked_ms = gs_monotonic_ms()};
    gs_status status = fetch_decoder(cache->registry, id, &fresh.schema.decoder, err);
    if (status != GS_OK && status != GS_NOT_FOUND && status != GS_BAD_INPUT) {
        cache->asking_ms = 0;
        return status;
    }
    cache->asking_ms += gs_monotonic_ms() - fresh.asked_ms;
    fresh.unknown = status == GS_NOT_FOUND;
    if (status != GS_OK)
        fresh.schema.problem =
            gs_format("%s%s", err->message,
                      fresh.unknown ? "; if the messages are bare Avro, set \"schema\" instead of "
                                      "\"registry\""
                                    : "");
    *gs_list_add(&cache->entries) = fresh;
    *out = fresh.schema;
    return GS_OK;
}

gs_status gs_registry_cache_find(gs_registry_cache *cache, const gs_schema_id *id,
                                 gs_writer_schema *out, gs_error *err)
{
    for (size_t i = 0; i < cache->entries.count; i++) {
        if (memcmp(&cache->entries.items[i].id, id, sizeof *id) == 0) {
            *out = cache->entries.items[i].schema;
            return GS_OK;
        }
    }
    return learn(cache, id, out, err);
}

void gs_registry_cache_evict(gs_registry_cache *cache)
{
    entry *entries = cache->entries.items;
    size_t unknown = 0, kept = 0;
    for (size_t i = 0; i < cache->entries.count; i++)
        unknown += entries[i].unknown;
    size_t known = cache->entries.count - unknown;
    int64_t now_ms = gs_monotonic_ms();
    /* The counts are of the entries not yet passed, so the oldest go. */
    for (size_t i = 0; i < cache->entries.count; i++) {
        bool stays = entries[i].unknown ? unknown-- <= MAX_UNKNOWN_IDS &&
                                              now_ms - entries[i].asked_ms < UNKNOWN_FOR_MS
                                        : known-- <= MAX_SCHEMAS;
        if (stays)
            entries[kept++] = entries[i];
        else
            free_entry(&entries[i]);
    }
    cache->entries.count = kept;
    cache->asking_ms = 0;
}
