#include "index/cell/digest.h"

#include <xxhash.h>

gs_digest gs_digest_of(gs_bytes encoded)
{
    XXH128_hash_t hash = XXH3_128bits(encoded.data, encoded.size);
    return (gs_digest){{(uint32_t)hash.low64, (uint32_t)(hash.low64 >> 32), (uint32_t)hash.high64}};
}

gs_digest_map gs_digest_map_new(size_t expected)
{
    gs_digest_map map = {.size = expected + expected / 2 + 8};
    map.slots = gs_resize(NULL, map.size, sizeof *map.slots);
    memset(map.slots, 0xff, map.size * sizeof *map.slots);
    return map;
}

void gs_digest_map_free(gs_digest_map *map)
{
    free(map->slots);
    *map = (gs_digest_map){0};
}

static gs_digest_slot *probe(const gs_digest_map *map, gs_digest digest)
{
    gs_digest_slot *slot = gs_digest_home(map, digest);
    while (slot->value != GS_NO_VERSION && !gs_digest_equal(slot->digest, digest))
        if (++slot == map->slots + map->size)
            slot = map->slots;
    return slot;
}

uint32_t gs_digest_get(const gs_digest_map *map, gs_digest digest)
{
    return probe(map, digest)->value;
}

static void grow(gs_digest_map *map)
{
    gs_digest_map larger = gs_digest_map_new(map->size);
    for (size_t i = 0; i < map->size; i++)
        if (map->slots[i].value != GS_NO_VERSION)
            *probe(&larger, map->slots[i].digest) = map->slots[i];
    larger.used = map->used;
    gs_digest_map_free(map);
    *map = larger;
}

uint32_t *gs_digest_put(gs_digest_map *map, gs_digest digest)
{
    if (4 * map->used >= 3 * map->size)
        grow(map);
    gs_digest_slot *slot = probe(map, digest);
    map->used += slot->value == GS_NO_VERSION;
    slot->digest = digest;
    return &slot->value;
}
