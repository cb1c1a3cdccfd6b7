/* A rollup's backlog: the events that its table has yet to count, and the periods that it has to
 * count again. It follows from the watermark and the events' live files, without their history.
 *
 * A file whose sequence number is past the watermark's holds new rows. For each partition, the
 * watermark also has a checksum of the other files' row count and highest sequence number.
 * Compaction keeps both. A replay, a delete and a rollback each change one of them. */
#pragma once
#include "sink/rollup/calendar.h"
#include "sink/rollup/watermark.h"
#include "table/periods.h"
#include "table/scan.h"

typedef struct {
    const gs_data_file *file;
    gs_period span; /* of its events */
    bool is_new;    /* otherwise only its events in redone periods count */
} gs_backlog_file;

typedef struct {
    gs_watermark watermark; /* of the rollup once it has counted the backlog */
    gs_scan *scan;
    GS_LIST(gs_backlog_file) files; /* in order of time */
    gs_periods redone;              /* whole periods, in order and apart */
    int64_t rows;                   /* of the files */
    int64_t ignored_until_us; /* if not GS_START_OF_TIME, earlier changes to rows cannot apply */
} gs_backlog;

typedef struct {
    const gs_table *events;
    const gs_snapshot *snapshot; /* the one to reach */
    const gs_watermark *from;
    gs_calendar calendar;
    int64_t kept_from_us; /* the rollup's retention from now on */
    gs_periods forced;    /* to count again though their events have not changed */
} gs_backlog_options;

/* The caller frees `out`, after a failure too. */
gs_status gs_backlog_find(const gs_backlog_options *options, gs_backlog *out, gs_error *err);
void gs_backlog_free(gs_backlog *backlog);

/* Whether `span` overlaps a period that is counted again. */
bool gs_backlog_redoes(const gs_backlog *backlog, gs_period span);

/* The whole periods from the first that it changes to the last. */
gs_period gs_backlog_span(const gs_backlog *backlog, gs_calendar calendar);

/* The instants of the rows in a file of events or of a rollup. */
gs_period gs_file_time_span(const gs_scan *scan, const gs_data_file *file);
