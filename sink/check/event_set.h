/* A set of events that grows as it is asked. An event is known by its origin and its time, since
 * offsets repeat under one name: in a rotated log file, or in a topic that was truncated. */
#pragma once
#include "ingest/source/origin_bitmap.h"

/* Open addressing over 64-bit hashes. Empty when zeroed. */
typedef struct {
    uint64_t *slots;
    size_t count, capacity;
} gs_event_set;

void gs_event_set_add(gs_event_set *set, gs_row_origin event);
bool gs_event_set_has(const gs_event_set *set, gs_row_origin event);
void gs_event_set_free(gs_event_set *set);
