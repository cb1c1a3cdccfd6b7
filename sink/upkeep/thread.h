/* The upkeep thread: a round at once, and then one after each interval. It only logs failures. */
#pragma once
#include "sink/upkeep/round.h"

/* Opens a table and runs the round on it. GS_NOT_FOUND if there is no table yet. */
typedef gs_status gs_maintainer(const void *context, gs_upkeep_round *round, gs_error *err);

/* The thread borrows what these point to. */
typedef struct {
    const gs_upkeep_options *upkeep;
    gs_maintainer *maintain;
    const void *context;
    const atomic_bool *stop;

    /* Follows a source, or is NULL. While it is set, up to 10 rounds in a row are put off. */
    const atomic_bool *is_behind;
} gs_upkeep_thread_options;

typedef struct gs_upkeep_thread gs_upkeep_thread;

/* `out` is NULL if upkeep is not enabled. */
gs_status gs_upkeep_thread_start(gs_upkeep_thread_options options, gs_upkeep_thread **out,
                                 gs_error *err);

/* Lets a running round finish, so that short runs get their upkeep too, unless `stop` is set. */
void gs_upkeep_thread_close(gs_upkeep_thread *thread);

/* The rounds of this process's threads that failed, or had no room for a merge. */
uint64_t gs_upkeep_failed_rounds(void);
