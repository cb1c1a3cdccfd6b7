/* The upkeep of a config's tables: once, or on a thread beside other work. */
#pragma once
#include "pipeline/config/upkeep.h"
#include "pipeline/table_context.h"

/* Refreshes the table, and fails if it is not the config's or has been rolled back: commits on top
 * of a rollback would in time hide it from `run`. */
gs_status gs_table_context_check_rewritable(const gs_table_context *table_context, gs_error *err);

typedef struct {
    gs_upkeep_options options;
    bool takes_turns; /* do nothing that any worker has begun within its interval */
    gs_upkeep_report report;
} gs_upkeep_round;

/* A step that fails does not hold up the others, and the first failure is returned. GS_NOT_FOUND if
 * there is no table yet. */
typedef gs_status gs_maintainer(const gs_settings *settings, gs_upkeep_round *round, gs_error *err);

gs_maintainer gs_maintain_events; /* and their rollups */
gs_maintainer gs_maintain_catalog;

/* Makes a round at once, and then after each interval. It only logs its failures. */
typedef struct gs_upkeep_thread gs_upkeep_thread;

/* Borrows its arguments. `out` is NULL if the config turns upkeep off. `backlog` is a source's, as
 * in gs_source_batch, or NULL: while it is long, a few rounds in a row are put off. */
gs_status gs_upkeep_thread_start(const gs_settings *settings, gs_maintainer *maintain,
                                 const atomic_bool *stop, const _Atomic int64_t *backlog,
                                 gs_upkeep_thread **out, gs_error *err);

/* The rounds of this process's threads that failed, or had no room for a merge. */
uint64_t gs_upkeep_failed_rounds(void);

/* Lets the round in hand finish, so that short runs get their upkeep too, unless `stop` is set. */
void gs_upkeep_thread_close(gs_upkeep_thread *upkeep_thread);
