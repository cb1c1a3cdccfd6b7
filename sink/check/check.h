/* Verifies every file of a table, and restores what is damaged. It is safe beside runs, and safe to
 * kill. */
#pragma once
#include "sink/check/restore.h"
#include "sink/rollup/options.h"

/* Damage is no failure. Both add to the checker's report, after a failure too. */

/* The table of events, the rejects and the reference data beside it, and its rollups' tables. */
gs_status gs_check_events(const gs_checker *checker, gs_table *events,
                          const gs_restore_options *restore, const gs_rollups_options *rollups,
                          gs_error *err);

/* The catalog's table, whose manifests can be repaired but whose data files cannot. */
gs_status gs_check_catalog(const gs_checker *checker, gs_table *table, gs_error *err);
