/* The hot path: the stages that take a batch from a source to an output. */
#pragma once
#include "enrich/reference/reference.h"
#include "ingest/first_records.h"
#include "ingest/reject_watch.h"
#include "pipeline/exchange/overlap.h"
#include "pipeline/stage_state.h"
#include "sink/output.h"

#include <pthread.h>

/* In their order. A set of stages is these, joined by |. */
typedef enum {
    GS_STAGE_DECODE = 1 << 0, /* with the transform and the fields' roles */
    GS_STAGE_HASH = 1 << 1,
    GS_STAGE_DEDUPLICATE = 1 << 2, /* only after an exchange was lost */
    GS_STAGE_CHECK_REJECTS = 1 << 3,
    GS_STAGE_ENRICH = 1 << 4,
    GS_STAGE_ROUTE = 1 << 5,
    GS_STAGE_UNPACK = 1 << 6, /* rows from the exchange need only this and the next */
    GS_STAGE_WRITE = 1 << 7,
} gs_stage;

/* What the stages work with, all borrowed. A member may be NULL if its stage is never asked for,
 * and `overlap` if there is nothing for it to do. */
typedef struct {
    /* Decoding, hashing, unpacking and enriching take batches in any order, on as many threads at
     * once as there are states. */
    gs_stage_states *states;
    gs_reference *reference;
    const gs_settings *settings;
    atomic_bool has_enriched; /* so the first events have been checked */

    /* For the time units, and the handle that `overlap` and `first_records` have. */
    gs_table *table;
    pthread_mutex_t table_lock;

    /* Each of the other stages takes one batch at a time, in the source's order, on any thread. */
    gs_overlap *overlap;
    gs_reject_watch *reject_watch;
    gs_first_records *first_records;
    gs_balancer *balancer;
    gs_output *output;
} gs_stages;

/* Takes `batch` through the set of stages that is `wanted`. After a failure it must be dropped. */
gs_status gs_stages_apply(gs_stages *stages, unsigned wanted, gs_stream_batch *batch,
                          gs_error *err);

/* For a batch from gs_alloc. */
void gs_stream_batch_free(gs_stream_batch *batch);
