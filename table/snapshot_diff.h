/* The files, of rows and of deletes, by which two snapshots differ. */
#pragma once
#include "table/table.h"

typedef struct {
    gs_data_files added, removed;
} gs_snapshot_diff;

/* A NULL snapshot has no files. Reads only the manifests that the two do not share. No deletes
 * apply to the files that it gives. The caller frees `out`, after a failure too. */
gs_status gs_snapshot_diff_find(const gs_table *table, const gs_snapshot *before,
                                const gs_snapshot *after, gs_snapshot_diff *out, gs_error *err);
void gs_snapshot_diff_free(gs_snapshot_diff *diff);
