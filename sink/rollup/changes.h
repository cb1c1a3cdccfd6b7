/* What has happened to the events since a rollup's mark.
 *
 * While the table remembers every snapshot since, their operations tell. Otherwise the mark's
 * checksums do: a partition that still has exactly the files that it had has only been added to. */
#pragma once
#include "sink/rollup/watermark.h"
#include "table/periods.h"

typedef struct {
    gs_data_files appended;    /* every row of these is new; they may have been compacted since */
    gs_periods altered;        /* where rows may have changed or gone */
    int64_t rewritten_from_us; /* the earliest of those in which files have also come */
} gs_changes;

/* Moves `watermark` to the current snapshot, which exists. The caller frees `out`, after a failure
 * too.
 */
gs_status gs_changes_find(const gs_table *events, gs_watermark *watermark, gs_changes *out,
                          gs_error *err);
void gs_changes_free(gs_changes *changes);
