/* How many records of each kind a table has rejected or skipped since it was made. The counts are
 * committed with the rejects, and do not fall when a user deletes files of rejects. */
#pragma once
#include "core/reject_kind.h"
#include "core/skip_kind.h"
#include "table/commit.h"

typedef struct {
    int64_t of_kind[GS_REJECT_KINDS];
    int64_t mended[GS_REJECT_KINDS]; /* those of them that a retry has taken away */
    gs_skip_counts skipped;
    int64_t sequence_number; /* of the last commit that is counted */
} gs_reject_counts;

/* Some listed files, oldest first, and the rejects in them. */
typedef struct {
    gs_strings paths;
    gs_reject_counts counts;
} gs_reject_files;

void gs_reject_counts_add_rows(gs_reject_counts *counts, const gs_batch *rejects);

/* Makes `added` the change that it is if its rejects take the place of `replaced`. */
void gs_reject_counts_replace(gs_reject_counts *added, const gs_reject_counts *replaced);

/* Reads a property of the table, and adds the rows of any files that it does not cover. */
gs_status gs_reject_counts_read(const gs_table *table, gs_reject_counts *out, gs_error *err);

/* Makes `change` add `added` to the table's counts. `initial` is from an earlier read, whose files
 * need not be counted again. */
gs_status gs_reject_counts_commit(const gs_table *table, gs_reject_counts initial,
                                  gs_reject_counts added, gs_table_change *change, gs_error *err);

/* After a rollback, removes the files of the commits after `sequence_number`, and takes them out of
 * the counts. */
gs_status gs_rejects_forget(const gs_table *table, int64_t sequence_number, gs_table_change *change,
                            gs_error *err);
