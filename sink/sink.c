#include "sink/sink.h"

#include "core/clock.h"
#include "core/queue.h"
#include "sink/conform.h"
#include "sink/reject_counts.h"
#include "sink/rejects.h"

#include <pthread.h>
#include <sys/resource.h>

enum {
    BUSY_RECHECK_MS = 20,
    WRITERS_NICENESS = 10,
    LONGEST_SCATTERED_WAIT_MS = 10 * 60 * 1000,
};

/* What one commit will hold. */
typedef struct {
    GS_LIST(gs_microbatch *) parts; /* never empty; several if the schema changed on the way */
    gs_batch rejects;
    gs_progress progress;
    int64_t opened_ms; /* 0 while it holds nothing */
    gs_data_files files;
    gs_uuid rejects_id;
} load;

struct gs_sink {
    gs_sink_options options;
    gs_table *schema_table, *commit_table; /* one for each thread */
    gs_reject_counts rejects_at_open;
    pthread_t thread;
    bool has_thread;

    /* Two loads take turns: one is `filling` while the other is in a queue or being committed. */
    load loads[2], *filling;
    gs_queue *closed, *emptied;
    bool is_behind; /* at the last tick */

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

static void empty_load(load *cargo)
{
    while (cargo->parts.count > 1)
        gs_microbatch_free(cargo->parts.items[--cargo->parts.count]);
    gs_microbatch_clear(cargo->parts.items[0]);
    gs_batch_free(&cargo->rejects);
    gs_progress_free(&cargo->progress);
    gs_data_files_free(&cargo->files);
    cargo->opened_ms = 0;
}

typedef struct {
    const gs_sink *sink;
    const load *cargo;
} delivery;

static gs_status plan_commit(void *context, const gs_table *table, gs_change *change, gs_error *err)
{
    const gs_sink *sink = ((const delivery *)context)->sink;
    const gs_destination *to = &sink->options.destination;
    const load *cargo = ((const delivery *)context)->cargo;
    for (size_t i = 0; i < cargo->files.count; i++)
        gs_change_add_file(change, cargo->files.items[i]);
    gs_status status =
        gs_checkpoint_advance(to->fs, to->location, table, &cargo->progress, change, err);
    if (status == GS_OK)
        status =
            gs_reject_counts_commit(table, sink->rejects_at_open, &cargo->rejects, change, err);
    if (status != GS_OK)
        return status;
    return gs_rejects_commit(to->fs, to->location, table,
                             cargo->rejects.rows ? &cargo->rejects_id : NULL, change, err);
}

static void count_commit(gs_sink_totals *totals, const load *cargo)
{
    for (size_t i = 0; i < cargo->files.count; i++) {
        totals->rows += (uint64_t)gs_data_file_rows(cargo->files.items[i]);
        totals->bytes += (uint64_t)gs_data_file_size(cargo->files.items[i]);
    }
    totals->files += cargo->files.count;
    totals->rejects += cargo->rejects.rows;
    totals->commits++;
}

/* The files of a commit that fails are left for the sweep of orphans: they are in no snapshot. */
static gs_status commit_load(gs_sink *sink, load *cargo, gs_error *err)
{
    const gs_sink_options *options = &sink->options;
    const gs_destination *to = &options->destination;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < cargo->parts.count; i++)
        status = gs_microbatch_write(cargo->parts.items[i], &cargo->files, err);
    if (status == GS_OK && cargo->rejects.rows > 0)
        status = gs_rejects_write(to->fs, to->location, &cargo->rejects, &cargo->rejects_id, err);
    if (status == GS_OK)
        status = options->before_commit(options->context, &cargo->progress, err);
    if (status == GS_OK)
        status = gs_table_commit(sink->commit_table, plan_commit, &(delivery){sink, cargo}, err);
    if (status != GS_OK)
        return status;
    count_commit(&sink->totals, cargo);
    options->after_commit(options->context, &cargo->progress);
    return gs_rejects_reveal(to->fs, to->location, sink->commit_table, err);
}

/* Several writers would crowd out the one thread that fills the next load, and it would then run
 * alone beside idle processors. They inherit this thread's priority. */
static void give_way_to_filling(void)
{
    /* On Linux, 0 is the calling thread alone. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITERS_NICENESS);
}

static void *commit_loads(void *context)
{
    gs_sink *sink = context;
    give_way_to_filling();
    for (;;) {
        gs_error err;
        void *cargo;
        if (!gs_queue_pop(sink->closed, &cargo, GS_MAX(sink->options.commit_interval_ms, 1000))) {
            /* A worker that died between its commit and its version hint left that commit hidden.
             */
            note_failure(sink, gs_table_refresh(sink->commit_table, &err), &err);
            continue;
        }
        if (!cargo)
            return NULL;
        if (sink->status == GS_OK)
            note_failure(sink, commit_load(sink, cargo, &err), &err);
        empty_load(cargo);
        gs_queue_push(sink->emptied, cargo, GS_FOREVER_MS);
    }
}

gs_status gs_sink_open(const gs_sink_options *options, gs_sink **out, gs_error *err)
{
    gs_sink *sink = gs_alloc(1, sizeof *sink);
    sink->options = *options;
    const gs_destination *to = &sink->options.destination;
    pthread_mutex_init(&sink->failure_lock, NULL);
    sink->closed = gs_queue_new(1);
    sink->emptied = gs_queue_new(1);
    for (size_t i = 0; i < GS_COUNT(sink->loads); i++)
        *gs_list_add(&sink->loads[i].parts) = gs_microbatch_new(to);
    sink->filling = &sink->loads[0];
    gs_queue_push(sink->emptied, &sink->loads[1], 0);

    gs_status status =
        gs_table_open_named(to->fs, to->location, to->name, &sink->schema_table, err);
    if (status == GS_OK)
        status = gs_table_open_named(to->fs, to->location, to->name, &sink->commit_table, err);
    if (status == GS_OK)
        status = gs_rejects_reveal(to->fs, to->location, sink->commit_table, err);
    if (status == GS_OK)
        status = gs_reject_counts_read(to->fs, to->location, sink->commit_table,
                                       &sink->rejects_at_open, err);
    sink->has_thread =
        status == GS_OK && pthread_create(&sink->thread, NULL, commit_loads, sink) == 0;
    if (status == GS_OK && !sink->has_thread)
        status = gs_fail(err, GS_FAILED, "cannot start a thread");
    if (status != GS_OK)
        gs_sink_close(sink);
    *out = status == GS_OK ? sink : NULL;
    return status;
}

void gs_sink_close(gs_sink *sink)
{
    if (!sink)
        return;
    if (sink->has_thread) {
        gs_queue_push(sink->closed, NULL, GS_FOREVER_MS);
        pthread_join(sink->thread, NULL);
    }
    for (size_t i = 0; i < GS_COUNT(sink->loads); i++) {
        empty_load(&sink->loads[i]);
        gs_microbatch_free(sink->loads[i].parts.items[0]);
        free(sink->loads[i].parts.items);
    }
    gs_table_close(sink->schema_table);
    gs_table_close(sink->commit_table);
    gs_queue_free(sink->closed);
    gs_queue_free(sink->emptied);
    pthread_mutex_destroy(&sink->failure_lock);
    free(sink);
}

/* False if the load before it is not done within `timeout_ms`. */
static bool close_load(gs_sink *sink, int64_t timeout_ms)
{
    void *next;
    if (!gs_queue_pop(sink->emptied, &next, timeout_ms))
        return false;
    gs_queue_push(sink->closed, sink->filling, GS_FOREVER_MS);
    sink->filling = next;
    return true;
}

static gs_microbatch *last_part(const load *cargo)
{
    return cargo->parts.items[cargo->parts.count - 1];
}

static gs_status add_events(gs_sink *sink, gs_batch *rows, const uint8_t *lanes, gs_error *err)
{
    gs_status status = gs_conform(sink->schema_table, rows, err);
    if (status == GS_OK)
        status = sink->options.on_rows(sink->options.context, rows, err);
    if (status != GS_OK)
        return status;
    load *cargo = sink->filling;
    if (!gs_microbatch_accepts(last_part(cargo), rows))
        *gs_list_add(&cargo->parts) = gs_microbatch_new(&sink->options.destination);
    return gs_microbatch_add(last_part(cargo), rows, lanes, err);
}

void gs_sink_add(gs_sink *sink, gs_batches *events, const uint8_t *lanes, const gs_batch *rejects,
                 const gs_progress *progress)
{
    gs_error err;
    load *cargo = sink->filling;
    for (size_t i = 0; sink->status == GS_OK && i < events->count; i++) {
        gs_batch *rows = &events->items[i];
        if (rows->rows > 0)
            note_failure(sink, add_events(sink, rows, lanes, &err), &err);
        if (lanes)
            lanes += rows->rows;
    }
    if (sink->status != GS_OK)
        return;

    if (rejects->rows > 0 && cargo->rejects.rows == 0)
        cargo->rejects = gs_batch_like(rejects);
    if (rejects->rows > 0)
        gs_batch_append(&cargo->rejects, rejects, 0, rejects->rows);
    gs_progress_extend(&cargo->progress, progress);
    if (!cargo->opened_ms)
        cargo->opened_ms = gs_monotonic_ms();

    if (sink->is_behind)
        gs_microbatch_expect_to_fill(last_part(cargo));
    bool is_full = gs_microbatch_is_full(last_part(cargo));
    if (is_full && sink->is_behind)
        gs_microbatch_mark_backfill(last_part(cargo));
    if (is_full || cargo->parts.count > 1 ||
        gs_batch_size(&cargo->rejects) >= sink->options.destination.batch_bytes / 4)
        close_load(sink, GS_FOREVER_MS);
}

int64_t gs_sink_tick(gs_sink *sink, bool is_behind)
{
    const load *cargo = sink->filling;
    sink->is_behind = is_behind;
    if (!cargo->opened_ms)
        return GS_FOREVER_MS;
    int64_t age_ms = gs_monotonic_ms() - cargo->opened_ms,
            interval_ms = sink->options.commit_interval_ms;
    if (age_ms < interval_ms)
        return interval_ms - age_ms;
    if (is_behind && age_ms < LONGEST_SCATTERED_WAIT_MS &&
        gs_microbatch_is_scattered(last_part(cargo)))
        return BUSY_RECHECK_MS;
    return close_load(sink, 0) ? GS_FOREVER_MS : BUSY_RECHECK_MS;
}

gs_status gs_sink_status(const gs_sink *sink)
{
    return sink->status;
}

gs_status gs_sink_settle(gs_sink *sink, gs_error *err)
{
    if (sink->filling->opened_ms)
        close_load(sink, GS_FOREVER_MS);
    void *done;
    gs_queue_pop(sink->emptied, &done, GS_FOREVER_MS);
    gs_queue_push(sink->emptied, done, 0);
    empty_load(sink->filling);

    pthread_mutex_lock(&sink->failure_lock);
    gs_status status = sink->status;
    if (status != GS_OK)
        *err = sink->failure;
    if (status == GS_CONFLICT)
        sink->status = GS_OK;
    pthread_mutex_unlock(&sink->failure_lock);
    return status;
}

const gs_sink_totals *gs_sink_committed(const gs_sink *sink)
{
    return &sink->totals;
}
