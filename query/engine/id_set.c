#include "query/engine/id_set.h"

enum {
    MIN_SLOTS_PER_ID = 4
};

void gs_id_set_finish(gs_id_set *set)
{
    size_t count = 1;
    for (; count < MIN_SLOTS_PER_ID * set->ids.count; count *= 2)
        set->slot_bits++;
    set->slots = gs_resize(NULL, count, sizeof *set->slots);
    for (size_t i = 0; i < count; i++)
        set->slots[i] = set->ids.items[0];
    for (size_t i = 1; i < set->ids.count; i++)
        *gs_id_set_slot(set, set->ids.items[i]) = set->ids.items[i];
}

void gs_id_set_free(gs_id_set *set)
{
    free(set->ids.items);
    free(set->slots);
    *set = (gs_id_set){0};
}
