/* Holds back a table's first records while all of them are rejects. A mapping that is wrong then
 * stops the run before it has consumed the source, and can be corrected. */
#pragma once
#include "ingest/source/source.h"

typedef struct {
    gs_table *table; /* NULL once there is no more to hold back */
    int64_t commit_interval_ms;
    bool until_end;

    gs_batch rejects;
    gs_skip_counts skipped;
    gs_source_progress progress;
    int64_t next_look_ms;
    int64_t ended_ms; /* when the input ended with rejects held back, or 0 */
} gs_first_records;

/* Empties `batch`, or puts what was held back before its records. Uses the table on the
 * calling thread. */
gs_status gs_first_records_see(gs_first_records *first, gs_source_batch *batch, gs_error *err);

/* Drops what is held back, as a seek requires. */
void gs_first_records_drop(gs_first_records *first);

/* Whether the table has never had a row or a reject. */
gs_status gs_table_is_unused(const gs_table *table, bool *out, gs_error *err);
