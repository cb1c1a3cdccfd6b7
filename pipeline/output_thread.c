#include "pipeline/output_thread.h"

#include "core/log.h"
#include "core/thread.h"

enum {
    QUEUED_BATCHES = 8,
    QUEUED_BYTES = 16 << 20,
};

struct gs_output_thread {
    gs_stages *stages;
    unsigned wanted;
    gs_table *table;
    gs_thread handle;
    gs_queue *work; /* batches; the address of `result`, to ask for a flush; NULL, to stop */
    gs_queue *flushed;
    bool has_asked;
    gs_flush_result result;

    _Atomic gs_status status;
    gs_error failure;
};

static gs_flush_result flush(gs_output_thread *thread)
{
    gs_output *output = thread->stages->output;
    gs_flush_result result = {0};
    result.status = output->flush(output, &result.err);
    if (result.status == GS_CONFLICT) {
        gs_log(GS_LOG_INFO, "%s; dropping what was read since, and going on from the last commit",
               result.err.message);
        result = (gs_flush_result){.was_fenced = true};
    }
    if (thread->status != GS_OK)
        return (gs_flush_result){.status = thread->status, .err = thread->failure};
    if (result.status == GS_OK)
        result.status = gs_table_refresh(thread->table, &result.err);
    if (result.status == GS_OK)
        result.status = gs_checkpoint_read(thread->table, &result.checkpoint, &result.err);
    return result;
}

static void *work(void *context)
{
    gs_output_thread *thread = context;
    gs_output *output = thread->stages->output;
    for (;;) {
        void *item;
        if (!gs_queue_pop(thread->work, &item, output->tick(output)))
            continue;
        if (!item)
            return NULL;
        if (item == &thread->result) {
            thread->result = flush(thread);
            gs_queue_push(thread->flushed, NULL, 0);
            continue;
        }
        if (!gs_output_thread_is_dropping(thread))
            thread->status =
                gs_stages_apply(thread->stages, thread->wanted, item, &thread->failure);
        gs_stream_batch_free(item);
    }
}

static void free_thread(gs_output_thread *thread)
{
    gs_queue_free(thread->work);
    gs_queue_free(thread->flushed);
    gs_table_close(thread->table);
    free(thread);
}

gs_status gs_output_thread_start(gs_stages *stages, unsigned wanted, const gs_table *table,
                                 gs_output_thread **out, gs_error *err)
{
    gs_output_thread *thread = gs_alloc(1, sizeof *thread);
    thread->stages = stages;
    thread->wanted = wanted;
    thread->work = gs_queue_new_sized(QUEUED_BATCHES, QUEUED_BYTES);
    thread->flushed = gs_queue_new(1);
    gs_status status = gs_table_open_again(table, &thread->table, err);
    if (status == GS_OK)
        status = gs_thread_start(&thread->handle, work, thread, err);
    return gs_hand_over(status, thread, free_thread, out);
}

void gs_output_thread_stop(gs_output_thread *thread)
{
    gs_queue_push(thread->work, NULL, GS_FOREVER_MS);
    gs_thread_join(&thread->handle);
    free_thread(thread);
}

bool gs_output_thread_offer(gs_output_thread *thread, gs_stream_batch *batch, int64_t timeout_ms)
{
    size_t bytes = gs_decoded_batch_bytes(&batch->source.decoded);
    return gs_queue_push_sized(thread->work, batch, bytes, timeout_ms);
}

bool gs_output_thread_is_dropping(const gs_output_thread *thread)
{
    const gs_output *output = thread->stages->output;
    return thread->status != GS_OK || output->status(output) != GS_OK;
}

bool gs_output_thread_flush(gs_output_thread *thread, gs_flush_result *out, int64_t timeout_ms)
{
    void *signal;
    thread->has_asked =
        thread->has_asked || gs_queue_push(thread->work, &thread->result, timeout_ms);
    if (!thread->has_asked || !gs_queue_pop(thread->flushed, &signal, timeout_ms))
        return false;
    thread->has_asked = false;
    *out = thread->result;
    return true;
}
