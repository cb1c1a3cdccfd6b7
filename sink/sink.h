/* Commits micro-batches to the table, each with the source positions that it covers. One thread
 * feeds a sink; a thread of its own sorts, writes and commits one batch while the next fills. */
#pragma once
#include "sink/microbatch.h"
#include "table/checkpoint.h"

#include <stdatomic.h>

typedef struct {
    gs_destination destination;
    int64_t commit_interval_ms;

    /* Called on the feeding thread with rows that have all the table's columns and are not yet
     * committed. May be NULL, which saves adding the columns that they lack. */
    gs_status (*on_rows)(void *context, const gs_batch *rows, gs_error *err);

    /* Called on the sink's thread. The first may forbid a commit, with GS_CONFLICT to fence it. */
    gs_status (*before_commit)(void *context, const gs_progress *progress, gs_error *err);
    void (*after_commit)(void *context, const gs_progress *progress);
    void *context;
} gs_sink_options;

/* What has been committed. Any thread may read these. */
typedef struct {
    _Atomic uint64_t rows, rejects, files, bytes, commits;
} gs_sink_totals;

typedef struct gs_sink gs_sink;

/* The table exists. Borrows what `options` points to. */
gs_status gs_sink_open(const gs_sink_options *options, gs_sink **out, gs_error *err);

/* Drops what has not been settled. */
void gs_sink_close(gs_sink *sink);

/* Takes the events and rejects that `progress` covers, into one commit. May change `events`. Waits
 * if two batches are full. `partition_ids` is NULL, or has one for each event, over all the
 * batches. */
void gs_sink_add(gs_sink *sink, gs_batches *events, const uint8_t *partition_ids,
                 const gs_batch *rejects, const gs_progress *progress);

/* Closes the batch if its time has come, and returns how long until the next call is due. While the
 * source `is_behind`, a batch that is scattered over many hours is left to fill. */
int64_t gs_sink_tick(gs_sink *sink, bool is_behind);

/* GS_OK, or why the sink drops all that it is given: GS_CONFLICT if it was fenced. Any thread. */
gs_status gs_sink_status(const gs_sink *sink);

/* Commits all that the sink holds and returns its status. This lifts a fence, so the caller must go
 * on from the table's positions. */
gs_status gs_sink_flush(gs_sink *sink, gs_error *err);

const gs_sink_totals *gs_sink_committed(const gs_sink *sink);
