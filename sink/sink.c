#include "sink/sink.h"

#include "core/clock.h"
#include "core/queue.h"
#include "core/thread.h"
#include "sink/conform.h"
#include "sink/sparse.h"
#include "table/rejects/counts.h"
#include "table/rejects/redaction.h"
#include "table/rejects/rejects.h"

#include <pthread.h>
#include <sys/resource.h>

enum {
    BUSY_RECHECK_MS = 20,
    WRITERS_NICENESS = 10,
    LONGEST_SCATTERED_WAIT_MS = 10 * 60 * 1000,
};

/* What one commit will hold. */
typedef struct {
    gs_microbatch *ordinary, *sparse;
    GS_LIST(gs_microbatch *) outgrown; /* those that rows with other columns could not join */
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
    gs_destination sparse_destination;
    gs_key_counts *key_counts;
    char *privacy_at_open; /* the table's property; NULL if it hashes no ids */
    gs_thread thread;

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
    while (cargo->outgrown.count > 0)
        gs_microbatch_free(cargo->outgrown.items[--cargo->outgrown.count]);
    gs_microbatch_clear(cargo->ordinary);
    gs_microbatch_clear(cargo->sparse);
    gs_batch_free(&cargo->rejects);
    gs_progress_free(&cargo->progress);
    gs_data_files_free(&cargo->files);
    cargo->opened_ms = 0;
}

typedef struct {
    const gs_sink *sink;
    const load *cargo;
} delivery;

static gs_status plan_commit(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    const gs_sink *sink = ((const delivery *)context)->sink;
    const gs_destination *to = &sink->options.destination;
    const load *cargo = ((const delivery *)context)->cargo;
    for (size_t i = 0; i < cargo->files.count; i++)
        gs_table_change_add_file(change, cargo->files.items[i]);
    gs_status status = gs_table_check_privacy(table, sink->privacy_at_open, err);
    if (status == GS_OK)
        status = gs_checkpoint_advance(to->fs, to->location, table, &cargo->progress, change, err);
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
    for (size_t i = 0; status == GS_OK && i < cargo->outgrown.count; i++)
        status = gs_microbatch_write(cargo->outgrown.items[i], &cargo->files, err);
    if (status == GS_OK)
        status = gs_microbatch_write(cargo->ordinary, &cargo->files, err);
    if (status == GS_OK)
        status = gs_microbatch_write(cargo->sparse, &cargo->files, err);
    /* The exchange may hold rejects from before the table hashed ids. */
    if (sink->privacy_at_open)
        gs_rejects_redact(&cargo->rejects);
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
    sink->key_counts = gs_key_counts_new();
    sink->sparse_destination = *to;
    sink->sparse_destination.layout.is_sparse = true;
    sink->sparse_destination.batch_bytes /= 2;
    for (size_t i = 0; i < GS_COUNT(sink->loads); i++) {
        sink->loads[i].ordinary = gs_microbatch_new(to);
        sink->loads[i].sparse = gs_microbatch_new(&sink->sparse_destination);
    }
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
    if (status == GS_OK)
        sink->privacy_at_open =
            gs_strdup(gs_table_property(sink->commit_table, GS_PRIVACY_PROPERTY));
    if (status == GS_OK)
        status = gs_thread_start(&sink->thread, commit_loads, sink, err);
    if (status != GS_OK)
        gs_sink_close(sink);
    *out = status == GS_OK ? sink : NULL;
    return status;
}

void gs_sink_close(gs_sink *sink)
{
    if (!sink)
        return;
    gs_queue_push(sink->closed, NULL, GS_FOREVER_MS);
    gs_thread_join(&sink->thread);
    for (size_t i = 0; i < GS_COUNT(sink->loads); i++) {
        empty_load(&sink->loads[i]);
        gs_microbatch_free(sink->loads[i].ordinary);
        gs_microbatch_free(sink->loads[i].sparse);
        free(sink->loads[i].outgrown.items);
    }
    gs_key_counts_free(sink->key_counts);
    gs_table_close(sink->schema_table);
    gs_table_close(sink->commit_table);
    gs_queue_free(sink->closed);
    gs_queue_free(sink->emptied);
    pthread_mutex_destroy(&sink->failure_lock);
    free(sink->privacy_at_open);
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

static gs_status add_to_part(load *cargo, gs_microbatch **part, const gs_destination *destination,
                             gs_batch *rows, const uint8_t *partition_ids, gs_error *err)
{
    if (rows->rows == 0)
        return GS_OK;
    if (!gs_microbatch_accepts(*part, rows)) {
        *gs_list_add(&cargo->outgrown) = *part;
        *part = gs_microbatch_new(destination);
    }
    return gs_microbatch_add(*part, rows, partition_ids, err);
}

static gs_status add_conformed(gs_sink *sink, gs_batch *rows, const uint8_t *partition_ids,
                               gs_error *err)
{
    load *cargo = sink->filling;
    gs_schema common = gs_microbatch_common_columns(cargo->ordinary, rows);
    gs_batch sparse = {0};
    gs_buffer kept_partition_ids = {0};
    if (common.columns.count < rows->columns.count) {
        gs_buffer_append(&kept_partition_ids, partition_ids, partition_ids ? rows->rows : 0);
        sparse = gs_sparse_split(rows, &common, (uint8_t *)kept_partition_ids.data);
        partition_ids = (const uint8_t *)kept_partition_ids.data;
    }
    gs_status status =
        add_to_part(cargo, &cargo->ordinary, &sink->options.destination, rows, partition_ids, err);
    if (status == GS_OK)
        status = add_to_part(cargo, &cargo->sparse, &sink->sparse_destination, &sparse, NULL, err);
    gs_buffer_free(&kept_partition_ids);
    gs_batch_free(&sparse);
    gs_batch_free(&common);
    return status;
}

static gs_status add_events(gs_sink *sink, gs_batch *rows, const uint8_t *partition_ids,
                            gs_error *err)
{
    const gs_sink_options *options = &sink->options;
    gs_status status = gs_conform_present(sink->schema_table, sink->key_counts, rows, err);
    /* A change of schema may have refreshed the table, and no file holds these rows yet. */
    if (status == GS_OK)
        status = gs_table_check_privacy(sink->schema_table, sink->privacy_at_open, err);
    if (status == GS_OK && options->on_rows)
        status = gs_conform_pad(sink->schema_table, rows, err);
    if (status == GS_OK && options->on_rows)
        status = options->on_rows(options->context, rows, err);
    return status == GS_OK ? add_conformed(sink, rows, partition_ids, err) : status;
}

void gs_sink_add(gs_sink *sink, gs_batches *events, const uint8_t *partition_ids,
                 const gs_batch *rejects, const gs_progress *progress)
{
    gs_error err;
    load *cargo = sink->filling;
    for (size_t i = 0; sink->status == GS_OK && i < events->count; i++) {
        gs_batch *rows = &events->items[i];
        size_t count = rows->rows;
        if (count > 0)
            note_failure(sink, add_events(sink, rows, partition_ids, &err), &err);
        if (partition_ids)
            partition_ids += count;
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
        gs_microbatch_expect_to_fill(cargo->ordinary);
    bool is_full = gs_microbatch_is_full(cargo->ordinary);
    if (is_full && sink->is_behind)
        gs_microbatch_mark_backfill(cargo->ordinary);
    if (is_full || gs_microbatch_is_full(cargo->sparse) || cargo->outgrown.count > 0 ||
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
        gs_microbatch_is_scattered(cargo->ordinary))
        return BUSY_RECHECK_MS;
    return close_load(sink, 0) ? GS_FOREVER_MS : BUSY_RECHECK_MS;
}

gs_status gs_sink_status(const gs_sink *sink)
{
    return sink->status;
}

gs_status gs_sink_flush(gs_sink *sink, gs_error *err)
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
