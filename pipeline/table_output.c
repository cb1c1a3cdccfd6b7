#include "pipeline/table_output.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "sink/feed/feed.h"

enum {
    /* A table takes one commit at a time. After its own, a worker leaves this many turns for each
     * of the others, so that few commits collide. */
    TURNS_PER_PEER = 4,
    TURN_GROWTH_MS = 30,
    LONGEST_YIELD_MS = 60 * 1000,
};

struct gs_table_output {
    gs_output base;
    gs_sink *sink;
    gs_feed *feed;
    gs_source *source;
    const _Atomic int64_t *backlog;
    int64_t last_batch_backlog; /* the source may have ended while parcels are still queued */

    _Atomic int64_t peer_count, yield_until_ms;
    int64_t commit_began_ms, turn_ms;
};

static gs_status publish_rows(void *context, const gs_batch *rows, gs_error *err)
{
    gs_table_output *output = context;
    return gs_feed_publish(output->feed, rows, err);
}

static gs_status before_commit(void *context, const gs_progress *progress, gs_error *err)
{
    gs_table_output *output = context;
    gs_status status = output->feed ? gs_feed_flush(output->feed, err) : GS_OK;
    if (status == GS_OK && output->source->verify_topic_id) {
        gs_backoff backoff = {0};
        do
            status = output->source->verify_topic_id(output->source, progress, err);
        while (gs_backoff_retry(&backoff, gs_name_outage(err, status, GS_OUTAGE_KAFKA), err));
    }
    output->commit_began_ms = gs_monotonic_ms();
    return status;
}

static void after_commit(void *context, const gs_progress *progress)
{
    gs_table_output *output = context;
    int64_t now_ms = gs_monotonic_ms(), commit_ms = now_ms - output->commit_began_ms;
    /* A few slow commits were an outage or a rush, and say little of the next. */
    output->turn_ms = GS_MIN(commit_ms, output->turn_ms * 5 / 4 + TURN_GROWTH_MS);
    int64_t yield_ms = TURNS_PER_PEER * output->peer_count * output->turn_ms;
    output->yield_until_ms = now_ms + GS_MIN(yield_ms, LONGEST_YIELD_MS);
    if (output->source->committed)
        output->source->committed(output->source, progress);
}

static void add(gs_output *base, gs_source_batch *batch)
{
    gs_table_output *output = (gs_table_output *)base;
    output->peer_count = batch->peer_count;
    output->last_batch_backlog = batch->backlog;
    gs_sink_add(output->sink, &batch->decoded.events, (const uint8_t *)batch->partition_ids.data,
                &batch->decoded.rejects, &batch->progress);
}

static bool is_long(int64_t backlog)
{
    return backlog < 0 || backlog > GS_BATCH_ROWS;
}

static int64_t tick(gs_output *base)
{
    gs_table_output *output = (gs_table_output *)base;
    int64_t yield_ms = output->yield_until_ms - gs_monotonic_ms();
    bool is_behind = is_long(*output->backlog) || is_long(output->last_batch_backlog);
    return yield_ms > 0 ? yield_ms : gs_sink_tick(output->sink, is_behind);
}

static gs_status sink_status(const gs_output *base)
{
    return gs_sink_status(((const gs_table_output *)base)->sink);
}

static gs_status settle(gs_output *base, gs_error *err)
{
    return gs_sink_flush(((gs_table_output *)base)->sink, err);
}

gs_status gs_table_output_open(const gs_table_context *table_context,
                               const _Atomic int64_t *backlog, gs_table_output **out, gs_error *err)
{
    const gs_settings *settings = table_context->settings;
    gs_table_output *output = gs_alloc(1, sizeof *output);
    output->base = (gs_output){add, tick, sink_status, settle};
    output->backlog = backlog;
    gs_sink_options options = {
        .destination = gs_table_context_destination(table_context),
        .commit_interval_ms = settings->table.commit_interval_ms,
        .on_rows = settings->feed.topic ? publish_rows : NULL,
        .before_commit = before_commit,
        .after_commit = after_commit,
        .context = output,
    };
    gs_status status =
        settings->feed.topic ? gs_feed_open(&settings->feed, &output->feed, err) : GS_OK;
    if (status == GS_OK)
        status = gs_sink_open(&options, &output->sink, err);
    if (status != GS_OK)
        gs_table_output_close(output);
    *out = status == GS_OK ? output : NULL;
    return status;
}

void gs_table_output_close(gs_table_output *output)
{
    if (!output)
        return;
    gs_sink_close(output->sink);
    gs_feed_close(output->feed);
    free(output);
}

gs_output *gs_table_output_for(gs_table_output *output, gs_source *source)
{
    output->source = source;
    return &output->base;
}

const gs_sink_totals *gs_table_output_committed(const gs_table_output *output)
{
    return gs_sink_committed(output->sink);
}

uint64_t gs_table_output_feed_shortened(const gs_table_output *output)
{
    return output->feed ? gs_feed_shortened_count(output->feed) : 0;
}
