/* Moves batches from a source through the stages to an output, until the source ends or the flow is
 * told to stop. The caller's thread reads the source, and a pool of threads does the rest. */
#pragma once
#include "pipeline/stages.h"

/* How far a flow lags its source, as of the last read. Any thread may read these. */
typedef struct {
    _Atomic int64_t backlog, peer_count;
    atomic_bool is_behind;
} gs_source_lag;

/* Borrows what it points to. */
typedef struct {
    gs_source *source;
    gs_stages *stages;
    unsigned wanted; /* a set of gs_stage */
    size_t threads;
    const gs_table *table;
    const json_t *exchange; /* the table's mode, as gs_checkpoint_exchange gives it */
    bool until_end;
    gs_source_lag *lag;

    /* Called on the source's thread. `heartbeat` comes often, even while the flow is held up, and
     * ends the flow by returning false. */
    gs_status (*after_seek)(void *context, gs_error *err); /* may be NULL */
    gs_status (*after_read)(void *context, gs_error *err); /* may be NULL */
    bool (*heartbeat)(void *context);
    void *context;
} gs_flow;

/* Commits what has been read before it returns. GS_CONFLICT if the table's mode has changed. */
gs_status gs_flow_run(const gs_flow *flow, gs_error *err);
