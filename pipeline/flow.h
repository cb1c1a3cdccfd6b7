/* Moves records from a source to an outlet, until the source ends or the flow is told to stop. */
#pragma once
#include "pipeline/stage.h"

/* Borrows what it points to. */
typedef struct {
    gs_source *source;
    gs_stage_parts stage;
    const json_t *exchange; /* the table's mode, as in gs_progress */
    bool until_end;

    /* Called on the flow's thread. `go_on` comes often, even while the flow is held up. */
    gs_status (*on_read)(void *context, gs_source_batch *batch, gs_error *err); /* may be NULL */
    void (*on_seek)(void *context);                                             /* may be NULL */
    bool (*go_on)(void *context);
    void *context;
} gs_flow;

/* Commits what has been read before it returns. GS_CONFLICT if the table's mode has changed. */
gs_status gs_flow_run(const gs_flow *flow, gs_error *err);
