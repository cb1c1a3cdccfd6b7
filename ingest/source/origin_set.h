/* Which of a source's records a table holds, as rows or as rejects. An event is known by its origin
 * and its time, since a log that was truncated or created again uses its offsets twice. */
#pragma once
#include "table/table.h"

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t from, until;
} gs_origin_range;

typedef GS_LIST(gs_origin_range) gs_origin_ranges;

/* Sorted 64-bit hashes. Empty when zeroed. */
typedef GS_LIST(uint64_t) gs_origin_set;

/* Reads the origins within `ranges` from the table as it is now. Free `out` whatever the result. */
gs_status gs_origin_set_load(gs_table *table, const gs_origin_ranges *ranges, gs_origin_set *out,
                             gs_error *err);
void gs_origin_set_free(gs_origin_set *set);

/* Drops the events or rejects that are in the set. */
void gs_origin_set_drop_from(const gs_origin_set *set, gs_batch *records);
