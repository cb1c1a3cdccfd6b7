/* One round of a table's upkeep: all the steps of upkeep.h, in the order that needs least space. */
#pragma once
#include "sink/rollup/options.h"
#include "sink/upkeep/upkeep.h"

typedef struct {
    gs_upkeep_options options;
    bool takes_turns; /* skip what any worker has begun within the interval */
    gs_upkeep_report report;
} gs_upkeep_round;

/* In both, a step that fails does not hold up the others, and the first failure is returned. The
 * calling thread must not wait for disk space: see gs_backoff_set_frees_space. */

/* For the table of events, and its rollups' tables. */
gs_status gs_upkeep_events(gs_table *events, const gs_rollups_options *rollups,
                           gs_upkeep_round *round, gs_error *err);

/* For a table that keeps all its rows, in its own sort order, as the catalog's does. */
gs_status gs_upkeep_plain_table(gs_table *table, gs_upkeep_round *round, gs_error *err);
