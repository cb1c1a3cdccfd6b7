#include "sink/sink.h"

#include "core/clock.h"
#include "core/thread.h"
#include "sink/pending_commit.h"
#include "table/rejects/counts.h"
#include "table/rejects/redaction.h"
#include "table/rejects/rejects.h"

enum {
    BUSY_RECHECK_MS = 20,
    LONGEST_SCATTERED_WAIT_MS = 10 * 60 * 1000,

    /* A table takes one commit at a time. After its own, a worker leaves this many turns for each
     * of the others, so that few commits collide. */
    TURNS_PER_PEER = 4,
    TURN_GROWTH_MS = 30,
    LONGEST_YIELD_MS = 60 * 1000,
};

struct gs_sink {
    gs_output base;
    gs_sink_options options;
    gs_source *source;
    const gs_commit_requirements *requirements;
    char *privacy_at_open; /* the table's property; NULL if it hashes no ids */

    /* Double buffering: one is `filling` while the other is in a queue or being made. */
    gs_pending_commit pending[2];
    gs_queue *full_queue, *empty_queue;

    /* The feeding thread's. */
    gs_pending_commit *filling;
    gs_conformer *conformer;
    bool last_batch_was_behind; /* the source may have ended while batches are queued */
    bool is_behind;             /* at the last tick */

    /* The committing thread's. */
    gs_thread thread;
    gs_pending_commit *committing;
    gs_table *commit_table;
    gs_reject_counts rejects_at_open;
    int64_t turn_ms; /* how long a commit usually takes */

    _Atomic int64_t peer_count, yield_until_ms;
    pthread_mutex_t failure_lock;
    _Atomic gs_status status;
    gs_error failure;
    gs_sink_totals totals;
};

static void note_failure(gs_sink *sink, gs_status status, const gs_error *err)
{
    if (status == GS_OK)
        return;
    pthread_mutex_lock(&sink->failure_lock);
    if (sink->status == GS_OK || sink->status == GS_CONFLICT) {
        sink->failure = *err;
        sink->status = status;
    }
    pthread_mutex_unlock(&sink->failure_lock);
}

/* ---- The committing thread ---- */

static gs_status plan_commit(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    const gs_sink *sink = context;
    const gs_pending_commit *pending = sink->committing;
    gs_status status = gs_table_check_privacy(table, sink->privacy_at_open, err);
    if (status == GS_OK)
        status = gs_erasure_list_check(gs_conformer_erased(sink->conformer), table, err);
    if (status == GS_OK)
        status = gs_pending_commit_plan(pending, table, *sink->requirements, change, err);
    if (status != GS_OK)
        return status;
    gs_reject_counts added = {.skipped = pending->skipped};
    gs_reject_counts_add_rows(&added, &pending->rejects);
    if (pending->replaces)
        gs_reject_counts_replace(&added, &pending->replaces->counts);
    return gs_reject_counts_commit(table, sink->rejects_at_open, added, change, err);
}

static void count_commit(gs_sink_totals *totals, const gs_pending_commit *pending)
{
    for (size_t i = 0; i < pending->files.count; i++) {
        totals->rows += (uint64_t)gs_data_file_rows(pending->files.items[i]);
        totals->bytes += (uint64_t)gs_data_file_size(pending->files.items[i]);
    }
    totals->files += pending->files.count;
    totals->rejects += pending->rejects.rows;
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        totals->skipped[kind] += (uint64_t)pending->skipped.of_kind[kind];
    totals->commits++;
}

static void yield_to_peers(gs_sink *sink, int64_t commit_ms)
{
    /* A few slow commits were an outage or a rush, and say little of the next. */
    sink->turn_ms = GS_MIN(commit_ms, sink->turn_ms * 5 / 4 + TURN_GROWTH_MS);
    int64_t yield_ms = TURNS_PER_PEER * sink->peer_count * sink->turn_ms;
    sink->yield_until_ms = gs_monotonic_ms() + GS_MIN(yield_ms, LONGEST_YIELD_MS);
}

static bool has_missed_erasure(const gs_sink *sink)
{
    return gs_erasure_list_check(gs_conformer_erased(sink->conformer), sink->commit_table,
                                 &(gs_error){0}) != GS_OK;
}

static gs_status commit(gs_sink *sink, gs_pending_commit *pending, gs_error *err)
{
    /* The exchange may hold rejects from before the table hashed ids. */
    if (sink->privacy_at_open)
        gs_rejects_redact(&pending->rejects);
    gs_status status = gs_pending_commit_write(pending, err);
    if (status == GS_OK)
        status = gs_conformer_flush_feed(sink->conformer, err);
    if (status == GS_OK)
        status = gs_source_verify_topic_id(sink->source, &pending->progress, err);
    int64_t began_ms = gs_monotonic_ms();
    sink->committing = pending;
    if (status == GS_OK)
        status = gs_table_commit(sink->commit_table, plan_commit, sink, err);
    /* The files may hold erased ids, and so must not wait for orphan cleanup. */
    if (status == GS_CONFLICT && has_missed_erasure(sink))
        gs_pending_commit_discard(pending);
    if (status != GS_OK)
        return status;

    count_commit(&sink->totals, pending);
    yield_to_peers(sink, gs_monotonic_ms() - began_ms);
    if (sink->source->committed)
        sink->source->committed(sink->source, &pending->progress);
    return gs_rejects_reveal(sink->commit_table, err);
}

static void *commit_queued(void *context)
{
    gs_sink *sink = context;
    for (;;) {
        gs_error err;
        void *pending;
        if (!gs_queue_pop(sink->full_queue, &pending,
                          GS_MAX(sink->options.commit_interval_ms, 1000))) {
            /* Mends the version hint of a worker that died just after its commit. */
            note_failure(sink, gs_table_refresh(sink->commit_table, &err), &err);
            continue;
        }
        if (!pending)
            return NULL;
        if (sink->status == GS_OK)
            note_failure(sink, commit(sink, pending, &err), &err);
        gs_pending_commit_clear(pending);
        gs_queue_push(sink->empty_queue, pending, GS_FOREVER_MS);
    }
}

/* ---- The feeding thread ---- */

/* False if the commit before it is not done within `timeout_ms`. */
static bool queue_commit(gs_sink *sink, int64_t timeout_ms)
{
    void *next;
    if (!gs_queue_pop(sink->empty_queue, &next, timeout_ms))
        return false;
    gs_queue_push(sink->full_queue, sink->filling, GS_FOREVER_MS);
    sink->filling = next;
    return true;
}

static gs_status add_events(gs_sink *sink, gs_stream_batch *batch, gs_error *err)
{
    uint8_t *partition_ids = (uint8_t *)batch->partition_ids.data;
    gs_status status =
        gs_conformer_apply(sink->conformer, &batch->source.decoded, partition_ids, err);
    gs_batches *events = &batch->source.decoded.events;
    for (size_t i = 0, first = 0; status == GS_OK && i < events->count; i++) {
        size_t count = events->items[i].rows;
        if (count > 0)
            status = gs_pending_commit_add_rows(sink->filling, &events->items[i],
                                                partition_ids + first, err);
        first += count;
    }
    return status;
}

static void add(gs_output *base, gs_stream_batch *batch)
{
    gs_sink *sink = (gs_sink *)base;
    sink->peer_count = batch->source.peer_count;
    sink->last_batch_was_behind = batch->source.is_behind;
    gs_error err;
    if (sink->status == GS_OK)
        note_failure(sink, add_events(sink, batch, &err), &err);
    if (sink->status != GS_OK)
        return;

    gs_pending_commit *pending = sink->filling;
    gs_pending_commit_end_batch(pending, batch);
    if (sink->is_behind)
        gs_microbatch_expect_to_fill(pending->dense);
    if (sink->is_behind && gs_microbatch_is_full(pending->dense))
        gs_microbatch_mark_backfill(pending->dense);
    if (gs_pending_commit_is_full(pending))
        queue_commit(sink, GS_FOREVER_MS);
}

static int64_t tick(gs_output *base)
{
    gs_sink *sink = (gs_sink *)base;
    const gs_pending_commit *pending = sink->filling;
    sink->is_behind = *sink->options.is_behind || sink->last_batch_was_behind;
    if (!pending->opened_ms)
        return GS_FOREVER_MS;
    int64_t now_ms = gs_monotonic_ms(), yield_until_ms = sink->yield_until_ms,
            due_ms = GS_MAX(pending->opened_ms + sink->options.commit_interval_ms, yield_until_ms);
    if (now_ms < due_ms)
        return due_ms - now_ms;
    if (sink->is_behind && now_ms - pending->opened_ms < LONGEST_SCATTERED_WAIT_MS &&
        gs_microbatch_is_scattered(pending->dense))
        return BUSY_RECHECK_MS;
    return queue_commit(sink, 0) ? GS_FOREVER_MS : BUSY_RECHECK_MS;
}

static gs_status sink_status(const gs_output *base)
{
    return ((const gs_sink *)base)->status;
}

static gs_status flush(gs_output *base, gs_error *err)
{
    gs_sink *sink = (gs_sink *)base;
    if (sink->filling->opened_ms)
        queue_commit(sink, GS_FOREVER_MS);
    void *done;
    gs_queue_pop(sink->empty_queue, &done, GS_FOREVER_MS);
    gs_queue_push(sink->empty_queue, done, 0);
    gs_pending_commit_clear(sink->filling);

    pthread_mutex_lock(&sink->failure_lock);
    gs_status status = sink->status;
    if (status != GS_OK)
        *err = sink->failure;
    if (status == GS_CONFLICT)
        sink->status = GS_OK;
    pthread_mutex_unlock(&sink->failure_lock);
    gs_error cause;
    gs_status refreshed =
        status == GS_CONFLICT ? gs_conformer_refresh(sink->conformer, &cause) : GS_OK;
    return refreshed == GS_OK ? status : gs_fail(err, refreshed, "%s", cause.message);
}

/* ---- Opening and closing ---- */

static gs_status open_table(gs_sink *sink, gs_error *err)
{
    const gs_destination *to = &sink->options.destination;
    gs_status status =
        gs_table_open_named(to->fs, to->location, to->name, &sink->commit_table, err);
    if (status == GS_OK)
        status =
            gs_conformer_open(sink->commit_table, sink->options.conformer, &sink->conformer, err);
    if (status == GS_OK)
        status = gs_rejects_reveal(sink->commit_table, err);
    if (status != GS_OK)
        return status;
    sink->privacy_at_open = gs_strdup(gs_table_property(sink->commit_table, GS_PRIVACY_PROPERTY));
    return gs_reject_counts_read(sink->commit_table, &sink->rejects_at_open, err);
}

gs_status gs_sink_open(const gs_sink_options *options, gs_sink **out, gs_error *err)
{
    gs_sink *sink = gs_alloc(1, sizeof *sink);
    sink->base = (gs_output){add, tick, sink_status, flush};
    sink->options = *options;
    pthread_mutex_init(&sink->failure_lock, NULL);
    sink->full_queue = gs_queue_new(1);
    sink->empty_queue = gs_queue_new(1);
    for (size_t i = 0; i < GS_COUNT(sink->pending); i++)
        gs_pending_commit_init(&sink->pending[i], options->destination);
    sink->filling = &sink->pending[0];
    gs_queue_push(sink->empty_queue, &sink->pending[1], 0);

    gs_status status = open_table(sink, err);
    if (status == GS_OK)
        status = gs_thread_start(&sink->thread, commit_queued, sink, err);
    return gs_hand_over(status, sink, gs_sink_close, out);
}

void gs_sink_close(gs_sink *sink)
{
    if (!sink)
        return;
    gs_queue_push(sink->full_queue, NULL, GS_FOREVER_MS);
    gs_thread_join(&sink->thread);
    for (size_t i = 0; i < GS_COUNT(sink->pending); i++)
        gs_pending_commit_free(&sink->pending[i]);
    gs_conformer_close(sink->conformer);
    gs_table_close(sink->commit_table);
    gs_queue_free(sink->full_queue);
    gs_queue_free(sink->empty_queue);
    pthread_mutex_destroy(&sink->failure_lock);
    free(sink->privacy_at_open);
    free(sink);
}

gs_output *gs_sink_output(gs_sink *sink, gs_source *source,
                          const gs_commit_requirements *requirements)
{
    sink->source = source;
    sink->requirements = requirements;
    return &sink->base;
}

const gs_sink_totals *gs_sink_committed(const gs_sink *sink)
{
    return &sink->totals;
}
