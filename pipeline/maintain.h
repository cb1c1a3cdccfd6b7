/* Upkeep of the tables that a config names, and the check that precedes any rewrite of events. */
#pragma once
#include "pipeline/table_context.h"
#include "sink/upkeep/thread.h"

/* Refreshes the table, and fails if it is not the config's or has been rolled back: commits on top
 * of a rollback would in time hide it from `run`. */
gs_status gs_table_context_check_rewritable(const gs_table_context *context, gs_error *err);

/* The context of both is a gs_settings. */
gs_maintainer gs_maintain_events; /* and their rollups */
gs_maintainer gs_maintain_catalog;
