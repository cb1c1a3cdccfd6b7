/* A lease says that a worker is rewriting a period of a table, so that others skip that work and
 * orphan cleanup spares its uncommitted files. Correctness does not depend on it: if two workers
 * rewrite the same files all the same, the second commit fails. */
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

/* Renews the lease when that is due, so call it often. Fails once `stop` is set, and with
 * GS_CONFLICT if the lease has to yield by now. */
gs_status gs_lease_keep(gs_lease *lease, gs_error *err);

/* When the oldest live lease was taken; GS_END_OF_TIME if there is none. */
gs_status gs_leases_oldest(const gs_table *table, int64_t *taken_us, gs_error *err);

/* Takes the turn at a recurring task for this worker, unless any worker took it within
 * `interval_ms`, which is GS_CONFLICT. */
gs_status gs_lease_take_turn(const gs_table *table, const char *task, int64_t interval_ms,
                             gs_error *err);
