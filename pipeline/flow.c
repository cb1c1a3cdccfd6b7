/* The source's thread. Whatever goes wrong short of a failure, be it a fence, a rebalance or an
 * outage, has one cure: commit what can be committed, and seek to where the table then stands. */
#include "pipeline/flow.h"

#include "core/backoff.h"
#include "core/clock.h"

enum {
    PAUSE_EVERY_MS = 500,
    END_CHECK_EVERY_MS = 250,
};

typedef struct {
    const gs_flow *flow;
    gs_source *source;
    gs_stage *stage;
    gs_backoff backoff;
    int64_t next_end_check_ms;
    bool is_finished;
} pump;

static void pause(const pump *at)
{
    if (at->source->pause)
        at->source->pause(at->source);
    at->flow->go_on(at->flow->context);
}

static gs_settlement settle(const pump *at)
{
    gs_settlement result;
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS; !gs_stage_settle(at->stage, &result, wait_ms);
         wait_ms = PAUSE_EVERY_MS)
        pause(at);
    return result;
}

/* Another worker may have committed since `checkpoint` was read, and the records that it covered
 * may be deleted already. That looks like a gap, so a failure counts only against the latest. */
static gs_status seek(const pump *at, const gs_checkpoint *checkpoint, gs_error *err)
{
    if (at->flow->on_seek)
        at->flow->on_seek(at->flow->context);
    gs_status status = at->source->seek(at->source, checkpoint, err);
    if (status != GS_FAILED)
        return status;
    gs_settlement latest = settle(at);
    bool was_latest = latest.status == GS_OK && gs_checkpoint_equal(latest.checkpoint, checkpoint);
    gs_checkpoint_free(latest.checkpoint);
    return was_latest ? GS_FAILED : GS_UNAVAILABLE;
}

static gs_status realign(pump *at, bool must_seek, gs_error *err)
{
    gs_settlement result = settle(at);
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

static void hand_over(pump *at, gs_source_batch *batch)
{
    gs_backoff_end(&at->backoff);
    batch->progress.exchange = at->flow->exchange;
    for (int64_t wait_ms = GS_PAUSE_AFTER_MS; !gs_stage_offer(at->stage, batch, wait_ms);
         wait_ms = PAUSE_EVERY_MS)
        pause(at);
}

static gs_status step(pump *at, gs_error *err)
{
    const gs_flow *flow = at->flow;
    gs_source_batch *batch = gs_alloc(1, sizeof *batch);
    gs_status status = at->source->read(at->source, batch, err);
    gs_source_state state = batch->state;
    if (status == GS_OK && flow->on_read)
        status = flow->on_read(flow->context, batch, err);
    if (status == GS_OK && batch->progress.ranges.count > 0)
        hand_over(at, batch);
    else
        gs_source_batch_free(batch);
    if (status != GS_OK)
        return status;

    if (state == GS_SOURCE_NEEDS_SEEK || gs_stage_is_dropping(at->stage))
        return realign(at, true, err);
    if (state == GS_SOURCE_CAUGHT_UP)
        gs_backoff_end(&at->backoff);
    if (state != GS_SOURCE_CAUGHT_UP || !flow->until_end ||
        gs_monotonic_ms() < at->next_end_check_ms)
        return GS_OK;
    /* Other workers may still be reading, and what they leave undone comes to us. */
    status = realign(at, false, err);
    at->next_end_check_ms = gs_monotonic_ms() + END_CHECK_EVERY_MS;
    return status;
}

static gs_status pump_all(pump *at, gs_error *err)
{
    gs_status status = realign(at, true, err);
    while (!at->is_finished && at->flow->go_on(at->flow->context)) {
        if (status == GS_OK) {
            status = step(at, err);
        } else if (gs_backoff_retry(&at->backoff, gs_name_outage(err, status, GS_OUTAGE_KAFKA),
                                    err)) {
            pause(at);
            status = realign(at, true, err);
        } else {
            break;
        }
    }
    gs_backoff_end(&at->backoff);
    return status;
}

gs_status gs_flow_run(const gs_flow *flow, gs_error *err)
{
    pump at = {.flow = flow, .source = flow->source};
    gs_status status = gs_stage_start(flow->stage, &at.stage, err);
    if (status != GS_OK)
        return status;
    status = pump_all(&at, err);

    /* What was read before a failure of the source is still good. */
    gs_settlement last = settle(&at);
    gs_checkpoint_free(last.checkpoint);
    gs_stage_stop(at.stage);
    if (status != GS_OK && status != GS_UNAVAILABLE)
        return status;
    *err = last.err;
    if (last.status == GS_UNAVAILABLE)
        return gs_fail_in(
            err, last.status,
            "stopped during an outage; the next run reads again what was not committed");
    return last.status;
}
