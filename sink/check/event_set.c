#include "sink/check/event_set.h"

#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1024 /* a power of two, as all capacities are */
};

/* Never 0, which marks a free slot. */
static uint64_t hash_of(gs_row_origin event)
{
    const int64_t key[] = {event.partition, event.offset, event.time_us};
    uint64_t hash =
        XXH3_64bits_withSeed(key, sizeof key, XXH3_64bits(event.source.data, event.source.size));
    return hash ? hash : 1;
}

/* Where the hash is, or would be put. */
static uint64_t *slot_of(const gs_event_set *set, uint64_t hash)
{
    size_t at = hash & (set->capacity - 1);
    while (set->slots[at] && set->slots[at] != hash)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static void grow(gs_event_set *set)
{
    gs_event_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = gs_alloc(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_of(set, old.slots[i]) = old.slots[i];
    free(old.slots);
}

void gs_event_set_add(gs_event_set *set, gs_row_origin event)
{
    if (set->count >= set->capacity / 4 * 3)
        grow(set);
    uint64_t hash = hash_of(event), *slot = slot_of(set, hash);
    set->count += !*slot;
    *slot = hash;
}

bool gs_event_set_has(const gs_event_set *set, gs_row_origin event)
{
    return set->count > 0 && *slot_of(set, hash_of(event));
}

void gs_event_set_free(gs_event_set *set)
{
    free(set->slots);
    *set = (gs_event_set){0};
}
