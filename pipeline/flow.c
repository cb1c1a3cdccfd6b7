/* The source's thread. Whatever goes wrong short of a failure, be it a fence, a rebalance or an
 * outage, has one cure: commit what can be committed, and seek to where the table then stands. */
#include "pipeline/flow.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "pipeline/thread_pool.h"

enum {
    PAUSE_EVERY_MS = 500,
    END_CHECK_EVERY_MS = 250,
};

typedef struct {
    const gs_flow *flow;
    gs_source *source;
    gs_thread_pool *pool;
    gs_backoff backoff;
    int64_t next_end_check_ms;
    bool is_finished;
    bool has_passed_batch; /* since the start, or the last failure */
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
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS; !gs_thread_pool_flush(at->pool, &result, wait_ms);
         wait_ms = PAUSE_EVERY_MS)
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
    gs_status status = result.status != GS_OK ? result.status : result.stage_status;
    if (status != GS_OK)
        *err = result.status != GS_OK ? result.err : result.stage_err;
    else
        status = gs_checkpoint_check_mode(result.checkpoint, at->flow->exchange, err);
    if (status == GS_OK && (must_seek || result.was_fenced))
        status = seek(at, result.checkpoint, err);
    else if (status == GS_OK)
        at->is_finished = at->source->is_finished(at->source, result.checkpoint);
    gs_checkpoint_free(result.checkpoint);
    return status;
}

/* Batches go through alone up to the first that has events, which settles the time units and must
 * have the fields to hash. So does the first after an outage, which shows whether that is over. */
static bool must_go_alone(const reader *at, const gs_source_batch *read)
{
    return (!at->has_passed_batch || !gs_thread_pool_has_seen_events(at->pool)) &&
           (read->messages.count > 0 || gs_decoded_batch_bytes(&read->decoded) > 0);
}

static void wait_for_batch(reader *at)
{
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS; !gs_thread_pool_drain(at->pool, wait_ms);
         wait_ms = PAUSE_EVERY_MS)
        pause_source(at);
    at->has_passed_batch = !gs_thread_pool_is_dropping(at->pool);
    if (at->has_passed_batch)
        gs_backoff_end(&at->backoff);
}

static void hand_over(reader *at, gs_stream_batch *batch)
{
    bool goes_alone = must_go_alone(at, &batch->source);
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS; !gs_thread_pool_offer(at->pool, batch, wait_ms);
         wait_ms = PAUSE_EVERY_MS)
        pause_source(at);
    if (goes_alone)
        wait_for_batch(at);
}

static gs_status read_batch(reader *at, gs_error *err)
{
    const gs_flow *flow = at->flow;
    gs_stream_batch *batch = gs_alloc(1, sizeof *batch);
    gs_status status = at->source->read(at->source, &batch->source, err);
    if (status == GS_OK && flow->after_read)
        status = flow->after_read(flow->context, err);
    if (status != GS_OK) {
        gs_stream_batch_free(batch);
        return status;
    }
    gs_source_state state = batch->source.state;
    flow->lag->backlog = batch->source.backlog;
    flow->lag->peer_count = batch->source.peer_count;
    flow->lag->is_behind = batch->source.is_behind;
    hand_over(at, batch);

    if (state == GS_SOURCE_NEEDS_SEEK || gs_thread_pool_is_dropping(at->pool))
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
            at->has_passed_batch = false;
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
    gs_status status =
        gs_thread_pool_start(flow->stages, flow->wanted, flow->threads, flow->table, &at.pool, err);
    if (status != GS_OK)
        return status;
    status = read_all(&at, err);

    /* What was read before a failure of the source is still good. */
    gs_flush_result last = flush(&at);
    gs_checkpoint_free(last.checkpoint);
    gs_thread_pool_stop(at.pool);
    if (status != GS_OK && status != GS_UNAVAILABLE)
        return status;
    if (last.stage_status != GS_OK && last.stage_status != GS_UNAVAILABLE) {
        *err = last.stage_err;
        return last.stage_status;
    }
    *err = last.err;
    if (last.status == GS_UNAVAILABLE)
        return gs_fail_in(
            err, last.status,
            "stopped during an outage; the next run reads again what was not committed");
    return last.status;
}
