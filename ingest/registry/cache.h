/* A decoder for each schema that the registry has been asked about. */
#pragma once
#include "ingest/registry/client.h"

/* What a message's framing says about its schema. */
typedef struct {
    const char *topic;
    gs_schema_id id;
    gs_bytes indexes; /* of a Protobuf message in its file */
} gs_schema_key;

typedef struct {
    gs_schema_decoder decoder;
    char *problem; /* unless NULL, there is no decoder, and its records are rejects */
} gs_writer_schema;

typedef struct gs_registry_cache gs_registry_cache;

gs_status gs_registry_cache_new(const char *url, gs_message_format format, gs_registry_cache **out,
                                gs_error *err);
void gs_registry_cache_free(gs_registry_cache *cache);

/* From now on, what either fetches from the registry serves both, on whatever threads they run. */
void gs_registry_cache_share(gs_registry_cache *cache, const gs_registry_cache *other);

/* `out` is borrowed until the next eviction. Fails as the registry does, except that a schema which
 * is unknown or unusable is no failure. After a few seconds of asking it gives GS_UNAVAILABLE, so
 * that the caller can keep up its membership of the consumer group; trying again goes on from
 * there. */
gs_status gs_registry_cache_find(gs_registry_cache *cache, const gs_schema_key *key,
                                 gs_writer_schema *out, gs_error *err);

/* Call before each batch, unless it is a retry, which would then ask everything again. Bounds the
 * cache, and forgets that an id was unknown, since it may have been issued since. */
void gs_registry_cache_evict(gs_registry_cache *cache);
