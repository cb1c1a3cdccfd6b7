/* The whole numbers of an IN list, hashed. */
#pragma once
#include "core/buffer.h"

typedef struct {
    GS_LIST(int64_t) ids; /* at least one; the first also fills the slots that are free */
    int64_t *slots;
    unsigned slot_bits;
} gs_id_set;

/* Call once, when all the ids have been added. */
void gs_id_set_finish(gs_id_set *set);
void gs_id_set_free(gs_id_set *set);

/* Where the id is, or would be put. */
static inline int64_t *gs_id_set_slot(const gs_id_set *set, int64_t id)
{
    size_t at = (uint64_t)id * 0x9e3779b97f4a7c15U >> (64 - set->slot_bits);
    while ((set->slots[at] != id) & (set->slots[at] != set->ids.items[0]))
        at = (at + 1) & ((UINT64_C(1) << set->slot_bits) - 1);
    return &set->slots[at];
}
