/* One rollup's table, and the publications that keep it equal to the events. */
#pragma once
#include "sink/rollup/options.h"
#include "table/periods.h"
#include "table/table.h"

#include <stdatomic.h>

/* Belongs to one thread at a time. */
typedef struct gs_rollup gs_rollup;

/* Makes the table if there is none, and empties it if it was made for other options. Borrows
 * `options` and the file system of `events`, on which it opens a handle of its own. */
gs_status gs_rollup_open(const gs_rollups_options *common, const gs_rollup_options *options,
                         const gs_table *events, gs_rollup **out, gs_error *err);
void gs_rollup_close(gs_rollup *rollup);

typedef struct {
    size_t workers;      /* that run on the table, this one included */
    bool is_backfilling; /* more events are about to come, so only `max_lag` makes it due */
} gs_rollup_pace;

/* Publishes the rollup if that is due (sink/rollup/schedule.h), or helps a worker that has begun
 * to. Like the two below, it fails soon after `stop` is set. */
gs_status gs_rollup_follow(gs_rollup *rollup, gs_rollup_pace pace, const atomic_bool *stop,
                           gs_error *err);

/* Returns once the rollup has reached the events' present snapshot, whichever worker published
 * it. */
gs_status gs_rollup_catch_up(gs_rollup *rollup, const atomic_bool *stop, gs_error *err);

/* The same, and it computes the periods that `spans` touch from the events, without reading the
 * rollup's files of them. It leaves the periods that retention has cut into. */
gs_status gs_rollup_recompute(gs_rollup *rollup, const gs_periods *spans, const atomic_bool *stop,
                              gs_error *err);
