#include "pipeline/stage.h"

#include "core/log.h"
#include "core/queue.h"
#include "core/thread.h"

enum {
    QUEUED_BATCHES = 8,
    QUEUED_BYTES = 16 << 20,
};

struct gs_stage {
    gs_stage_parts parts;
    gs_table *table;
    gs_thread thread;
    gs_queue *work; /* parcels; `settlement`, to ask for one; NULL, to stop */
    gs_queue *settled;
    bool has_asked;
    gs_settlement settlement;

    _Atomic gs_status status;
    gs_error failure;
};

void gs_source_batch_free(gs_source_batch *batch)
{
    gs_decoded_batch_free(&batch->decoded);
    gs_progress_free(&batch->progress);
    gs_buffer_free(&batch->partition_ids);
    gs_buffer_free(&batch->load);
    free(batch);
}

static void pass_on(gs_stage *stage, gs_source_batch *batch)
{
    const gs_stage_parts *parts = &stage->parts;
    if (parts->enrichment && !gs_stage_is_dropping(stage))
        stage->status = gs_enrichment_apply(parts->enrichment, batch, &stage->failure);
    if (!gs_stage_is_dropping(stage))
        parts->output->add(parts->output, batch);
    gs_source_batch_free(batch);
}

static gs_settlement settle(gs_stage *stage)
{
    gs_settlement result = {0};
    result.status = stage->parts.output->settle(stage->parts.output, &result.err);
    if (result.status == GS_CONFLICT) {
        gs_log(GS_LOG_INFO, "%s; dropping what was read since, and going on from the last commit",
               result.err.message);
        result = (gs_settlement){.was_fenced = true};
    }
    if (stage->status != GS_OK)
        return (gs_settlement){.status = stage->status, .err = stage->failure};
    if (result.status == GS_OK)
        result.status = gs_table_refresh(stage->table, &result.err);
    if (result.status == GS_OK)
        result.status = gs_checkpoint_read(stage->table, &result.checkpoint, &result.err);
    return result;
}

static void *work(void *context)
{
    gs_stage *stage = context;
    gs_output *output = stage->parts.output;
    for (;;) {
        void *item;
        if (!gs_queue_pop(stage->work, &item, output->tick(output)))
            continue;
        if (!item)
            return NULL;
        if (item == &stage->settlement) {
            stage->settlement = settle(stage);
            gs_queue_push(stage->settled, NULL, 0);
        } else {
            pass_on(stage, item);
        }
    }
}

static void free_stage(gs_stage *stage)
{
    gs_queue_free(stage->work);
    gs_queue_free(stage->settled);
    gs_table_close(stage->table);
    free(stage);
}

gs_status gs_stage_start(gs_stage_parts parts, gs_stage **out, gs_error *err)
{
    gs_stage *stage = gs_alloc(1, sizeof *stage);
    stage->parts = parts;
    stage->work = gs_queue_new_sized(QUEUED_BATCHES, QUEUED_BYTES);
    stage->settled = gs_queue_new(1);
    gs_status status = gs_table_context_open_table(parts.table_context, &stage->table, err);
    if (status == GS_OK)
        status = gs_thread_start(&stage->thread, work, stage, err);
    if (status != GS_OK)
        free_stage(stage);
    *out = status == GS_OK ? stage : NULL;
    return status;
}

void gs_stage_stop(gs_stage *stage)
{
    if (!stage)
        return;
    gs_queue_push(stage->work, NULL, GS_FOREVER_MS);
    gs_thread_join(&stage->thread);
    free_stage(stage);
}

bool gs_stage_offer(gs_stage *stage, gs_source_batch *batch, int64_t timeout_ms)
{
    return gs_queue_push_sized(stage->work, batch, gs_source_batch_bytes(batch), timeout_ms);
}

bool gs_stage_is_dropping(const gs_stage *stage)
{
    return stage->status != GS_OK || stage->parts.output->status(stage->parts.output) != GS_OK;
}

bool gs_stage_settle(gs_stage *stage, gs_settlement *out, int64_t timeout_ms)
{
    void *signal;
    stage->has_asked =
        stage->has_asked || gs_queue_push(stage->work, &stage->settlement, timeout_ms);
    if (!stage->has_asked || !gs_queue_pop(stage->settled, &signal, timeout_ms))
        return false;
    stage->has_asked = false;
    *out = stage->settlement;
    return true;
}
