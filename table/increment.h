/* The rows that one snapshot of a table has and an earlier one lacks, in an order that can be
 * resumed.
 *
 * A compaction, or a delete that rewrites files, adds files whose rows are not new. So each row of
 * a file that was removed cancels one equal row among those added. In a table that geosluice
 * writes, rows are equal if their origins are, because a replay changes their other columns. */
#pragma once
#include "table/scan.h"

/* What must be remembered of a snapshot to go on from it. Zeroed, it is before the first. */
typedef struct {
    int64_t id, sequence_number;
    int64_t rows; /* in its files, deleted ones included */
} gs_snapshot_mark;

/* How far an increment has been read. Zeroed, not at all. */
typedef struct {
    int64_t passed, total; /* of the rows in the added files */
} gs_increment_position;

typedef struct gs_increment gs_increment;

/* Borrows the table's file system. GS_NOT_FOUND if `base` has expired, and the files that `target`
 * has no longer show which rows are new. */
gs_status gs_increment_open(const gs_table *table, gs_snapshot_mark base, const gs_snapshot *target,
                            gs_increment_position from, gs_increment **out, gs_error *err);
void gs_increment_close(gs_increment *increment);

/* Gives the next rows, which may be none before the end too. The caller owns `out`. */
gs_status gs_increment_next(gs_increment *increment, gs_batch *out, gs_error *err);

bool gs_increment_is_done(const gs_increment *increment);
gs_increment_position gs_increment_position_of(const gs_increment *increment);
gs_snapshot_mark gs_increment_target(const gs_increment *increment);
