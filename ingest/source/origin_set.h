/* A set of records, such as those that a table holds. A record is known by its origin and its time,
 * since offsets repeat in a rotated file, or in a topic that was truncated or created again. */
#pragma once
#include "ingest/source/origin_bitmap.h"
#include "table/scan.h"

/* Open addressing over 64-bit hashes. Empty when zeroed. */
typedef struct {
    uint64_t *slots;
    size_t count, capacity;
} gs_origin_set;

void gs_origin_set_add(gs_origin_set *set, gs_row_origin origin);
bool gs_origin_set_has(const gs_origin_set *set, gs_row_origin origin);
void gs_origin_set_free(gs_origin_set *set);

/* Drops the events or rejects that are in the set. */
void gs_origin_set_drop_from(const gs_origin_set *set, gs_batch *records);

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t from, until;
} gs_origin_range;

typedef GS_LIST(gs_origin_range) gs_origin_ranges;

/* Shows `visit` the origins and times in each data file that may have offsets within `ranges`. */
gs_status gs_origin_ranges_visit_rows(const gs_table *table, const gs_origin_ranges *ranges,
                                      gs_batch_visitor *visit, void *context, gs_error *err);

/* Reads the rows and rejects within `ranges` from the table as it is now. Free `out` whatever the
 * result. */
gs_status gs_origin_set_load(gs_table *table, const gs_origin_ranges *ranges, gs_origin_set *out,
                             gs_error *err);
