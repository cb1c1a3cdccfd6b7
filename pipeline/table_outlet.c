#include "pipeline/table_outlet.h"

#include "core/clock.h"
#include "core/stall.h"
#include "pipeline/feed.h"

enum {
    /* A table takes one commit at a time. After its own, a worker leaves this many turns for each
     * of the others, so that few commits collide. */
    TURNS_PER_RIVAL = 4,
    TURN_GROWTH_MS = 30,
    LONGEST_YIELD_MS = 60 * 1000,
};

struct gs_table_outlet {
    gs_outlet base;
    gs_sink *sink;
    gs_feed *feed;
    gs_source *source;
    const _Atomic int64_t *backlog;
    int64_t last_parcels_backlog; /* the source may have ended while parcels are still queued */

    _Atomic int64_t rivals, yield_until_ms;
    int64_t commit_began_ms, turn_ms;
};

static gs_status publish_rows(void *context, const gs_batch *rows, gs_error *err)
{
    gs_table_outlet *outlet = context;
    return gs_feed_publish(outlet->feed, rows, err);
}

static gs_status before_commit(void *context, const gs_progress *progress, gs_error *err)
{
    gs_table_outlet *outlet = context;
    gs_status status = outlet->feed ? gs_feed_flush(outlet->feed, err) : GS_OK;
    if (status == GS_OK && outlet->source->vouch) {
        gs_stall stall = {0};
        do
            status = outlet->source->vouch(outlet->source, progress, err);
        while (gs_stall_retry(&stall, gs_name_outage(err, status, GS_OUTAGE_KAFKA), err));
    }
    outlet->commit_began_ms = gs_monotonic_ms();
    return status;
}

static void after_commit(void *context, const gs_progress *progress)
{
    gs_table_outlet *outlet = context;
    int64_t now_ms = gs_monotonic_ms(), commit_ms = now_ms - outlet->commit_began_ms;
    /* A few slow commits were an outage or a rush, and say little of the next. */
    outlet->turn_ms = GS_MIN(commit_ms, outlet->turn_ms * 5 / 4 + TURN_GROWTH_MS);
    int64_t yield_ms = TURNS_PER_RIVAL * outlet->rivals * outlet->turn_ms;
    outlet->yield_until_ms = now_ms + GS_MIN(yield_ms, LONGEST_YIELD_MS);
    if (outlet->source->committed)
        outlet->source->committed(outlet->source, progress);
}

static void add(gs_outlet *base, gs_parcel *parcel)
{
    gs_table_outlet *outlet = (gs_table_outlet *)base;
    outlet->rivals = parcel->rivals;
    outlet->last_parcels_backlog = parcel->backlog;
    gs_sink_add(outlet->sink, &parcel->harvest.events, (const uint8_t *)parcel->lanes.data,
                &parcel->harvest.rejects, &parcel->progress);
}

static bool is_long(int64_t backlog)
{
    return backlog < 0 || backlog > GS_BATCH_ROWS;
}

static int64_t tick(gs_outlet *base)
{
    gs_table_outlet *outlet = (gs_table_outlet *)base;
    int64_t yield_ms = outlet->yield_until_ms - gs_monotonic_ms();
    bool is_behind = is_long(*outlet->backlog) || is_long(outlet->last_parcels_backlog);
    return yield_ms > 0 ? yield_ms : gs_sink_tick(outlet->sink, is_behind);
}

static gs_status sink_status(const gs_outlet *base)
{
    return gs_sink_status(((const gs_table_outlet *)base)->sink);
}

static gs_status settle(gs_outlet *base, gs_error *err)
{
    return gs_sink_settle(((gs_table_outlet *)base)->sink, err);
}

gs_status gs_table_outlet_open(const gs_site *site, const _Atomic int64_t *backlog,
                               gs_table_outlet **out, gs_error *err)
{
    const gs_settings *settings = site->settings;
    gs_table_outlet *outlet = gs_alloc(1, sizeof *outlet);
    outlet->base = (gs_outlet){add, tick, sink_status, settle};
    outlet->backlog = backlog;
    gs_sink_options options = {
        .destination = gs_site_destination(site),
        .commit_interval_ms = settings->table.commit_interval_ms,
        .on_rows = settings->feed.to.topic ? publish_rows : NULL,
        .before_commit = before_commit,
        .after_commit = after_commit,
        .context = outlet,
    };
    gs_status status =
        settings->feed.to.topic ? gs_feed_open(&settings->feed, &outlet->feed, err) : GS_OK;
    if (status == GS_OK)
        status = gs_sink_open(&options, &outlet->sink, err);
    if (status != GS_OK)
        gs_table_outlet_close(outlet);
    *out = status == GS_OK ? outlet : NULL;
    return status;
}

void gs_table_outlet_close(gs_table_outlet *outlet)
{
    if (!outlet)
        return;
    gs_sink_close(outlet->sink);
    gs_feed_close(outlet->feed);
    free(outlet);
}

gs_outlet *gs_table_outlet_for(gs_table_outlet *outlet, gs_source *source)
{
    outlet->source = source;
    return &outlet->base;
}

const gs_sink_totals *gs_table_outlet_committed(const gs_table_outlet *outlet)
{
    return gs_sink_committed(outlet->sink);
}

uint64_t gs_table_outlet_feed_shortened(const gs_table_outlet *outlet)
{
    return outlet->feed ? gs_feed_shortened_count(outlet->feed) : 0;
}
