/* One window of a replay: a range of whole partitions that is rewritten in one commit. */
#pragma once
#include "pipeline/replay/replay.h"
#include "pipeline/replay/rereader.h"
#include "sink/upkeep/lease.h"

typedef struct {
    gs_table_context *table_context;
    const gs_replay_options *options;
    GS_LIST(gs_enricher *) enrichers; /* one for each thread that reads */
    gs_reference_snapshot *reference_snapshot;
    int64_t version;     /* the reference snapshot's */
    gs_rereader *topics; /* NULL if the table's rows are the source */
    gs_replay_progress progress;
} gs_replayer;

/* GS_CONFLICT if the window's files changed meanwhile, or if, short of the `last_attempt`, a worker
 * added rows to it that are stale already. */
gs_status gs_replay_window(gs_replayer *replayer, gs_period window, gs_lease *lease,
                           bool last_attempt, gs_error *err);

/* Fails if the topics no longer hold the window's rows. */
gs_status gs_replay_check_window(gs_replayer *replayer, gs_period window, gs_error *err);
