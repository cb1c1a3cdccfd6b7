/* One rollup's table, and the commits that keep it equal to the events. */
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

/* Returns once the rollup has reached the events' present snapshot, whichever worker
 * updated it. Fails soon after `stop` is set. */
gs_status gs_rollup_update(gs_rollup *rollup, const atomic_bool *stop, gs_error *err);

/* The same, and it computes the periods that `spans` touch from the events, without reading the
 * rollup's files of them. It leaves the periods that retention has cut into. */
gs_status gs_rollup_recompute(gs_rollup *rollup, const gs_periods *spans, const atomic_bool *stop,
                              gs_error *err);

/* The size of the files that the last update replaced. They stay until orphan cleanup. */
int64_t gs_rollup_replaced_bytes(const gs_rollup *rollup);

/* Whether another worker has updated the rollup since this one last updated it or asked. */
bool gs_rollup_was_updated_elsewhere(gs_rollup *rollup);
