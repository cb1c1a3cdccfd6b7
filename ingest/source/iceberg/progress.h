/* How far a table has read an Iceberg table. The checkpoint holds each of these numbers as a
 * partition of one source, so that they are committed, fenced and rolled back as offsets are. */
#pragma once
#include "table/checkpoint.h"
#include "table/increment.h"

typedef struct {
    char table_id[sizeof((gs_source_offset){0}.id)]; /* the start of its UUID; empty at first */
    int64_t records;                                 /* given so far, which numbers the next */
    gs_snapshot_mark base;                           /* the last snapshot that was read in full */
    int64_t target_id; /* the one that is being read, unless `position` is zero */
    gs_increment_position position;
} gs_iceberg_progress;

gs_iceberg_progress gs_iceberg_progress_read(const gs_checkpoint *checkpoint);

/* Adds to `out` the step from one to the other, unless they are equal. */
void gs_iceberg_progress_report(gs_iceberg_progress from, gs_iceberg_progress to,
                                gs_source_progress *out);
