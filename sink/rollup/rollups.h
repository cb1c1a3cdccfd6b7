/* Keeps a table's rollups equal to their GROUP BY on its events. With none, these do nothing. */
#pragma once
#include "sink/rollup/options.h"
#include "table/table.h"

#include <stdatomic.h>

/* Brings every rollup up to the events' newest snapshot, making or rebuilding it if need be.
 * Fails soon after `stop` is set. */
gs_status gs_rollups_catch_up(const gs_rollups_options *options, const gs_table *events,
                              const atomic_bool *stop, gs_error *err);

/* The events' sequence number that every rollup has reached; INT64_MAX if there are no rollups.
 * Retention and compaction must leave the files that came later. Changes nothing. */
gs_status gs_rollups_reached(const gs_rollups_options *options, gs_fs *fs, int64_t *sequence_number,
                             gs_error *err);

/* A thread for each rollup, which follows the events' commits. */
typedef struct gs_rollups gs_rollups;

/* What the threads need to know of their run. It is all borrowed. */
typedef struct {
    const atomic_bool *stop; /* setting it abandons the work */
    const atomic_bool *is_behind;
    const _Atomic int64_t *peer_count;
    bool until_end;
} gs_rollups_run;

/* Borrows `options` and the file system of `events`. */
gs_status gs_rollups_start(const gs_rollups_options *options, const gs_table *events,
                           gs_rollups_run run, gs_rollups **out, gs_error *err);

/* Safe on any thread. Whether the events have shown a rollup's config to be wrong. */
bool gs_rollups_are_refused(const gs_rollups *rollups);

/* Ends the threads, and brings every rollup up to date, or says why it is refused. */
gs_status gs_rollups_finish(gs_rollups *rollups, gs_error *err);
void gs_rollups_close(gs_rollups *rollups);
