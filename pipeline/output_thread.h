/* The second thread of a flow (flow.h). It takes queued batches through the last stages, and has
 * the output commit on time. */
#pragma once
#include "pipeline/stages.h"

typedef struct gs_output_thread gs_output_thread;

/* Borrows `stages`, and applies those that are `wanted`. Opens its own handle on `table`. */
gs_status gs_output_thread_start(gs_stages *stages, unsigned wanted, const gs_table *table,
                                 gs_output_thread **out, gs_error *err);
void gs_output_thread_stop(gs_output_thread *thread);

/* Hands over a batch from gs_alloc, unless the queue stays full for `timeout_ms`. */
bool gs_output_thread_offer(gs_output_thread *thread, gs_stream_batch *batch, int64_t timeout_ms);

/* Whether batches are being dropped, after a fence or a failure. A flush says which. */
bool gs_output_thread_is_dropping(const gs_output_thread *thread);

typedef struct {
    gs_status status;
    gs_error err;
    bool was_fenced;           /* some batches were dropped, and must be read again */
    gs_checkpoint *checkpoint; /* the table's, afterwards; the caller frees it */
} gs_flush_result;

/* Has all batches committed. False if that is not done within `timeout_ms`: call again, before
 * offering another batch. */
bool gs_output_thread_flush(gs_output_thread *thread, gs_flush_result *out, int64_t timeout_ms);
