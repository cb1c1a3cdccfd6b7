#include "ingest/registry/cache.h"

#include "core/clock.h"
#include "ingest/registry/schemas.h"
#include "io/base64.h"

enum {
    MAX_UNKNOWN_IDS = 1000,
    UNKNOWN_FOR_MS = 1000,
    ASKING_LIMIT_MS = 5000,
};

typedef struct {
    char *topic;
    gs_schema_id id;
    gs_buffer indexes;
    gs_writer_schema schema;
    bool unknown;
    int64_t asked_ms;
} entry;

struct gs_registry_cache {
    gs_registry_schemas *schemas;
    gs_message_format format;
    size_t last_found;
    GS_LIST(entry) entries; /* oldest first */
    int64_t asking_ms;      /* spent on the batch at hand */
};

gs_status gs_registry_cache_new(const char *url, gs_message_format format, gs_registry_cache **out,
                                gs_error *err)
{
    gs_registry_cache *cache = gs_new(gs_registry_cache, .format = format);
    gs_status status = gs_registry_schemas_new(url, format, &cache->schemas, err);
    return gs_hand_over(status, cache, gs_registry_cache_free, out);
}

void gs_registry_cache_share(gs_registry_cache *cache, const gs_registry_cache *other)
{
    gs_registry_schemas_release(cache->schemas);
    cache->schemas = gs_registry_schemas_retain(other->schemas);
}

static void free_entry(entry *cached)
{
    free(cached->topic);
    gs_buffer_free(&cached->indexes);
    gs_schema_decoder_free(&cached->schema.decoder);
    free(cached->schema.problem);
}

void gs_registry_cache_free(gs_registry_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->entries.count; i++)
        free_entry(&cache->entries.items[i]);
    free(cache->entries.items);
    gs_registry_schemas_release(cache->schemas);
    free(cache);
}

static gs_status compile_avro(const gs_registered_schemas *schemas, gs_avro_decoder **out,
                              gs_error *err)
{
    gs_strings references = {0};
    while (references.count + 1 < schemas->count)
        gs_strings_add(&references, schemas->items[references.count].text);
    gs_status status = gs_avro_decoder_new(gs_bytes_of(schemas->items[references.count].text),
                                           &references, out, err);
    gs_strings_free(&references);
    return status;
}

typedef struct {
    const gs_registered_schemas *schemas;
    gs_buffer descriptor;
} proto_imports;

/* A registry takes a .proto file's text, or its descriptor in Base64. */
static gs_proto_file proto_file_of(const char *text, gs_buffer *descriptor)
{
    descriptor->size = 0;
    return gs_base64_decode(descriptor, gs_bytes_of(text))
               ? (gs_proto_file){GS_PROTO_DESCRIPTOR, gs_buffer_bytes(descriptor)}
               : (gs_proto_file){GS_PROTO_TEXT, gs_bytes_of(text)};
}

static bool find_import(void *context, const char *name, gs_proto_file *out)
{
    proto_imports *imports = context;
    for (size_t i = 0; i < imports->schemas->count; i++) {
        if (strcmp(imports->schemas->items[i].name, name) == 0) {
            *out = proto_file_of(imports->schemas->items[i].text, &imports->descriptor);
            return true;
        }
    }
    return false;
}

static gs_status compile_protobuf(const gs_registered_schemas *schemas, gs_bytes indexes,
                                  gs_protobuf_decoder **out, gs_error *err)
{
    const gs_registered_schema *last = &schemas->items[schemas->count - 1];
    proto_imports imports = {.schemas = schemas};
    gs_buffer descriptor = {0};
    gs_proto_schema schema = {last->name, proto_file_of(last->text, &descriptor), find_import,
                              &imports};
    gs_status status =
        gs_protobuf_decoder_new(&schema, (gs_message_choice){.indexes = indexes}, out, err);
    gs_buffer_free(&descriptor);
    gs_buffer_free(&imports.descriptor);
    return status;
}

static gs_status fetch_decoder(const gs_registry_cache *cache, const gs_schema_key *key,
                               gs_schema_decoder *out, gs_error *err)
{
    gs_registered_schemas schemas = {0};
    gs_status status = gs_registry_schemas_get(cache->schemas, key->topic, &key->id, &schemas, err);
    if (status == GS_OK)
        status = cache->format == GS_MESSAGES_AVRO
                     ? compile_avro(&schemas, &out->avro, err)
                     : compile_protobuf(&schemas, key->indexes, &out->protobuf, err);
    gs_registered_schemas_free(&schemas);
    return status == GS_OK
               ? GS_OK
               : gs_fail_in(err, status, "schema %s", gs_schema_id_format(&key->id).text);
}

static gs_status learn(gs_registry_cache *cache, const gs_schema_key *key, gs_writer_schema *out,
                       gs_error *err)
{
    if (cache->asking_ms > ASKING_LIMIT_MS) {
        cache->asking_ms = 0;
        return gs_fail(err, GS_UNAVAILABLE,
                       "still asking the schema registry about the many ids in these messages; "
                       "if they are not in Confluent's framing, set \"schema\", not \"registry\"");
    }
    entry fresh = {.id = key->id, .asked_ms = gs_monotonic_ms()};
    gs_status status = fetch_decoder(cache, key, &fresh.schema.decoder, err);
    if (status != GS_OK && status != GS_NOT_FOUND && status != GS_BAD_INPUT) {
        cache->asking_ms = 0;
        return status;
    }
    cache->asking_ms += gs_monotonic_ms() - fresh.asked_ms;
    fresh.unknown = status == GS_NOT_FOUND;
    if (status != GS_OK)
        fresh.schema.problem = gs_format(
            "%s%s", err->message,
            fresh.unknown ? "; if the messages have no framing, set \"schema\" instead of "
                            "\"registry\""
                          : "");
    fresh.topic = gs_strdup(key->topic);
    gs_buffer_append(&fresh.indexes, key->indexes.data, key->indexes.size);
    *gs_list_add(&cache->entries) = fresh;
    *out = fresh.schema;
    return GS_OK;
}

static bool has_key(const entry *cached, const gs_schema_key *key)
{
    return memcmp(&cached->id, &key->id, sizeof key->id) == 0 &&
           gs_bytes_equal(gs_buffer_bytes(&cached->indexes), key->indexes) &&
           strcmp(cached->topic, key->topic) == 0;
}

gs_status gs_registry_cache_find(gs_registry_cache *cache, const gs_schema_key *key,
                                 gs_writer_schema *out, gs_error *err)
{
    /* A message mostly has the schema of the one before it. */
    size_t count = cache->entries.count, at = cache->last_found;
    for (size_t tried = 0; tried < count; tried++, at++) {
        if (at >= count)
            at = 0;
        if (has_key(&cache->entries.items[at], key)) {
            cache->last_found = at;
            *out = cache->entries.items[at].schema;
            return GS_OK;
        }
    }
    return learn(cache, key, out, err);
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
                                        : known-- <= GS_MAX_REGISTRY_SCHEMAS;
        if (stays)
            entries[kept++] = entries[i];
        else
            free_entry(&entries[i]);
    }
    cache->entries.count = kept;
    cache->asking_ms = 0;
}
