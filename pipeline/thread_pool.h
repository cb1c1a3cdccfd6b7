/* The threads of a flow (flow.h) that take its batches through the stages, and have the output
 * commit on time. Each carries one batch from the first stage to the last. One thread calls these
 * functions. */
#pragma once
#include "pipeline/stages.h"

typedef struct gs_thread_pool gs_thread_pool;

/* Borrows `stages`, and applies those that are `wanted`. Opens its own handle on `table`. */
gs_status gs_thread_pool_start(gs_stages *stages, unsigned wanted, size_t threads,
                               const gs_table *table, gs_thread_pool **out, gs_error *err);
void gs_thread_pool_stop(gs_thread_pool *pool);

/* Hands over a batch from gs_alloc, unless the pool stays full for `timeout_ms`. */
bool gs_thread_pool_offer(gs_thread_pool *pool, gs_stream_batch *batch, int64_t timeout_ms);

/* Whether batches are being dropped, after a fence or a failure. A flush says which. */
bool gs_thread_pool_is_dropping(const gs_thread_pool *pool);

/* Whether any batch has had events once it was decoded, and not only rejects or skipped records. */
bool gs_thread_pool_has_seen_events(const gs_thread_pool *pool);

/* The last two give false if they are not done within `timeout_ms`. Call the same one again before
 * anything else. */

/* Waits until every batch has reached the output or been dropped. */
bool gs_thread_pool_drain(gs_thread_pool *pool, int64_t timeout_ms);

typedef struct {
    gs_status status;
    gs_error err;
    bool was_fenced;           /* some batches were dropped, and must be read again */
    gs_checkpoint *checkpoint; /* the table's, afterwards; the caller frees it */

    /* Unless it is GS_OK, a batch failed in a stage, and was dropped with all that followed it. */
    gs_status stage_status;
    gs_error stage_err;
} gs_flush_result;

/* Has the batches committed. The pool then takes batches again, whatever had failed. */
bool gs_thread_pool_flush(gs_thread_pool *pool, gs_flush_result *out, int64_t timeout_ms);
