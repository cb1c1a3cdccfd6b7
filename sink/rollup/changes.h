/* What has happened to the events since a rollup's watermark.
 *
 * If the table still has every later snapshot, their operations say so. Otherwise the watermark's
 * checksums do: a partition that still has all its earlier files has only been appended to. */
#pragma once
#include "sink/rollup/watermark.h"
#include "table/periods.h"

typedef struct {
    gs_data_files appended;    /* every row of these is new; they may have been compacted since */
    gs_periods altered;        /* where rows may have changed or gone */
    int64_t rewritten_from_us; /* the earliest altered period that also gained files */
} gs_event_changes;

/* Moves `watermark` to the current snapshot, which exists. Free `out` whatever the result. */
gs_status gs_event_changes_find(const gs_table *events, gs_watermark *watermark,
                                gs_event_changes *out, gs_error *err);
void gs_event_changes_free(gs_event_changes *changes);
