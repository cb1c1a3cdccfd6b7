/* Which version of the reference data the table's rows were enriched with, so that a later push can
 * be traced to the rows that it makes stale. The ranges err on the safe side: every row lies in the
 * period of a range whose version is no newer than the row's own. */
#pragma once
#include "table/commit.h"

typedef struct {
    int64_t version;
    gs_period period;        /* of event time */
    int64_t sequence_number; /* of the last commit that added to it */
} gs_reference_version_range;

/* Empty when zeroed. Release with free(items). */
typedef GS_LIST(gs_reference_version_range) gs_reference_version_ranges;

void gs_reference_version_ranges_add(gs_reference_version_ranges *ranges,
                                     gs_reference_version_range range);
void gs_reference_version_ranges_add_rows(gs_reference_version_ranges *ranges, int64_t version,
                                          const gs_batch *rows);

/* Adds the part of `range` that lies outside `period`. */
void gs_reference_version_ranges_add_outside(gs_reference_version_ranges *ranges,
                                             gs_reference_version_range range, gs_period period);

/* The caller frees `out`, after a failure too. */
gs_status gs_reference_version_ranges_read(const gs_table *table, gs_reference_version_ranges *out,
                                           gs_error *err);

/* Makes `change` store `kept`, joined with the ranges of the rows that it adds, if any. */
void gs_reference_version_ranges_store(const gs_reference_version_ranges *kept,
                                       const gs_reference_version_ranges *added,
                                       gs_table_change *change);

/* Both of the above, for a commit that only adds rows. */
gs_status gs_reference_version_ranges_commit(const gs_table *table,
                                             const gs_reference_version_ranges *added,
                                             gs_table_change *change, gs_error *err);
