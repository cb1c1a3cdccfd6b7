/* Says who is rewriting which period of a table, so that nobody does the same work and the sweep
 * spares the files that they have written so far. It only saves work: if two rewrite the same files
 * all the same, the second commit fails. */
#pragma once
#include "table/table.h"

#include <stdatomic.h>

typedef enum {
    GS_LEASE_COMPACTION, /* yields to a replay, and to a compaction that began earlier */
    GS_LEASE_REPLAY,
} gs_lease_kind;

typedef struct gs_lease gs_lease;

/* GS_CONFLICT if it has to yield. Borrows `stop`. */
gs_status gs_lease_take(const gs_table *table, gs_lease_kind kind, gs_period period,
                        const atomic_bool *stop, gs_lease **out, gs_error *err);
void gs_lease_release(gs_lease *lease);

/* To be called often, since a claim that is left alone lapses. Fails once `stop` is set, and with
 * GS_CONFLICT if the claim has to yield by now. */
gs_status gs_lease_keep(gs_lease *lease, gs_error *err);

/* When the oldest claim that stands was taken; GS_END_OF_TIME if none does. */
gs_status gs_leases_oldest(const gs_table *table, int64_t *taken_us, gs_error *err);

/* Takes the turn at a recurring chore for this worker, unless any worker took it within
 * `interval_ms`, which is GS_CONFLICT. */
gs_status gs_lease_turn(const gs_table *table, const char *chore, int64_t interval_ms,
                        gs_error *err);
