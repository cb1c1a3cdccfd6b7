/* Hashes that stand in for keys, and a map from them to numbers. */
#pragma once
#include "index/features.h"

/* 96 bits of a key's hash, which stand in for it: among 50 million keys the odds that any two
 * share one are below 1e-13. All zero for a null. */
typedef struct {
    uint32_t words[3];
} gs_digest;

static inline bool gs_digest_equal(gs_digest a, gs_digest b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static inline bool gs_digest_is_null(gs_digest digest)
{
    return gs_digest_equal(digest, (gs_digest){{0}});
}

gs_digest gs_digest_of(gs_bytes encoded);

typedef struct {
    gs_digest digest;
    uint32_t value; /* GS_NO_VERSION in a free slot */
} gs_digest_slot;

typedef struct {
    gs_digest_slot *slots;
    size_t size, used;
} gs_digest_map;

/* With room for `expected` digests; it grows if more come. */
gs_digest_map gs_digest_map_new(size_t expected);
void gs_digest_map_free(gs_digest_map *map);

static inline gs_digest_slot *gs_digest_home(const gs_digest_map *map, gs_digest digest)
{
    return &map->slots[(uint64_t)digest.words[0] * map->size >> 32];
}

/* GS_NO_VERSION if absent. */
uint32_t gs_digest_get(const gs_digest_map *map, gs_digest digest);

/* Where the digest's value lies, until the next call. If it is GS_NO_VERSION the digest is new, and
 * the caller must set another. */
uint32_t *gs_digest_put(gs_digest_map *map, gs_digest digest);
