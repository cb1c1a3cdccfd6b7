/* A parallel pipeline, as in Intel's TBB: each thread takes the next item of a sequence and carries
 * it through all the stages, so there are never more items in memory than threads. */
#pragma once
#include "core/status.h"

#include <stddef.h>

typedef struct {
    gs_status (*run)(void *worker, gs_error *err);
    bool is_serial; /* it takes one item at a time, in the order of the sequence */
} gs_pipeline_stage;

typedef struct {
    /* Serial. Gives `worker` the next item, or sets `*at_end`. */
    gs_status (*next)(void *worker, bool *at_end, gs_error *err);
    const gs_pipeline_stage *stages;
    size_t stage_count;

    /* A state for each thread, which holds that thread's item. One thread is the caller's. */
    void *workers;
    size_t worker_count, worker_size;
} gs_parallel_pipeline;

/* Fails as one thread would: with the failure of the earliest item, once those before it have
 * passed every stage. No later item passes a serial stage that the failed one did not. */
gs_status gs_parallel_pipeline_run(const gs_parallel_pipeline *pipeline, gs_error *err);
