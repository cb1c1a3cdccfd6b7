/* The source's thread. Whatever goes wrong short of a failure, be it a fence, a rebalance or an
 * outage, has one cure: commit what can be committed, and seek to where the table then stands. */
#include "pipeline/flow.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "pipeline/output_thread.h"

enum {
    PAUSE_EVERY_MS = 500,
    END_CHECK_EVERY_MS = 250,
};

typedef struct {
    const gs_flow *flow;
    gs_source *source;
    gs_output_thread *output_thread;
    gs_backoff backoff;
    int64_t next_end_check_ms;
    bool is_finished;
} reader;

static void pause_source(const reader *at)
{
    if (at->source->pause)
        at->source->pause(at->source);
    at->flow->heartbeat(at->flow->context);
}

static gs_flush_result flush(const reader *at)
{
    gs_flush_result result;
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS;
         !gs_output_thread_flush(at->output_thread, &result, wait_ms); wait_ms = PAUSE_EVERY_MS)
        pause_source(at);
    return result;
}

/* Another worker may have committed since `checkpoint` was read, and the records that it covered
 * may be deleted already. That looks like a gap, so a failure counts only against the latest. */
static gs_status seek(const reader *at, const gs_checkpoint *checkpoint, gs_error *err)
{
    gs_status status = at->source->seek(at->source, checkpoint, err);
    if (status == GS_OK && at->flow->after_seek)
        return at->flow->after_seek(at->flow->context, err);
    if (status != GS_FAILED)
        return status;
    gs_flush_result latest = flush(at);
    bool was_latest = latest.status == GS_OK && gs_checkpoint_equal(latest.checkpoint, checkpoint);
    gs_checkpoint_free(latest.checkpoint);
    return was_latest ? GS_FAILED : GS_UNAVAILABLE;
}

static gs_status commit_and_resume(reader *at, bool must_seek, gs_error *err)
{
    gs_flush_result result = flush(at);
    gs_status status = result.status;
    if (status != GS_OK)
        *err = result.err;
    else
        status = gs_checkpoint_check_mode(result.checkpoint, at->flow->exchange, err);
    if (status == GS_OK && (must_seek || result.was_fenced))
        status = seek(at, result.checkpoint, err);
    else if (status == GS_OK)
        at->is_finished = at->source->is_finished(at->source, result.checkpoint);
    gs_checkpoint_free(result.checkpoint);
    return status;
}

static void hand_over(reader *at, gs_stream_batch *batch)
{
    gs_backoff_end(&at->backoff);
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS;
         !gs_output_thread_offer(at->output_thread, batch, wait_ms); wait_ms = PAUSE_EVERY_MS)
        pause_source(at);
}

static gs_status read_batch(reader *at, gs_error *err)
{
    const gs_flow *flow = at->flow;
    gs_stream_batch *batch = gs_alloc(1, sizeof *batch);
    gs_status status = at->source->read(at->source, &batch->source, err);
    gs_source_state state = batch->source.state;
    if (status == GS_OK) {
        flow->lag->backlog = batch->source.backlog;
        flow->lag->peer_count = batch->source.peer_count;
        flow->lag->is_behind = batch->source.is_behind;
        status = gs_stages_apply(flow->stages, flow->on_source_thread, batch, err);
    }
    if (status == GS_OK && batch->source.progress.ranges.count > 0)
        hand_over(at, batch);
    else
        gs_stream_batch_free(batch);
    if (status != GS_OK)
        return status;

    if (state == GS_SOURCE_NEEDS_SEEK || gs_output_thread_is_dropping(at->output_thread))
        return commit_and_resume(at, true, err);
    if (state == GS_SOURCE_CAUGHT_UP)
        gs_backoff_end(&at->backoff);
    if (state != GS_SOURCE_CAUGHT_UP || !flow->until_end ||
        gs_monotonic_ms() < at->next_end_check_ms)
        return GS_OK;
    /* Other workers may still be reading, and what they leave undone comes to us. */
    status = commit_and_resume(at, false, err);
    at->next_end_check_ms = gs_monotonic_ms() + END_CHECK_EVERY_MS;
    return status;
}

static gs_status read_all(reader *at, gs_error *err)
{
    gs_status status = commit_and_resume(at, true, err);
    while (!at->is_finished && at->flow->heartbeat(at->flow->context)) {
        if (status == GS_OK) {
            status = read_batch(at, err);
        } else if (gs_backoff_retry(&at->backoff, gs_name_outage(err, status, GS_OUTAGE_KAFKA),
                                    err)) {
            pause_source(at);
            status = commit_and_resume(at, true, err);
        } else {
            break;
        }
    }
    gs_backoff_end(&at->backoff);
    return status;
}

gs_status gs_flow_run(const gs_flow *flow, gs_error *err)
{
    reader at = {.flow = flow, .source = flow->source};
    gs_status status = gs_output_thread_start(flow->stages, flow->on_output_thread, flow->table,
                                              &at.output_thread, err);
    if (status != GS_OK)
        return status;
    status = read_all(&at, err);

    /* What was read before a failure of the source is still good. */
    gs_flush_result last = flush(&at);
    gs_checkpoint_free(last.checkpoint);
    gs_output_thread_stop(at.output_thread);
    if (status != GS_OK && status != GS_UNAVAILABLE)
        return status;
    *err = last.err;
    if (last.status == GS_UNAVAILABLE)
        return gs_fail_in(
            err, last.status,
            "stopped during an outage; the next run reads again what was not committed");
    return last.status;
}
