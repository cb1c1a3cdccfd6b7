#include "sink/rollup/rollups.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/thread.h"
#include "sink/rollup/rollup.h"
#include "sink/rollup/watermark.h"

enum {
    MIN_PAUSE_MS = 50,
    /* An update rewrites whole periods, so large ones must come less often than commits. */
    REPLACED_BYTES_PER_MS = 1000,
    MAX_PAUSE_FOR_SIZE_MS = 60 * 1000,
    /* A worker that finds another updating the rollup looks again after this many intervals. */
    STANDBY_INTERVALS = 3,
};

typedef struct {
    gs_rollups *all;
    const gs_rollup_options *options;
    gs_rollup *rollup;
    gs_periodic *thread;
    int64_t work_ms; /* how long its last update took */
    gs_error last_failure;
} updater;

struct gs_rollups {
    const gs_rollups_options *options;
    GS_LIST(updater) updaters;
    const atomic_bool *stop;
    atomic_bool is_closing;
    bool frees_space; /* as the thread that opened them does */
};

static void update_or_warn(updater *self)
{
    gs_error err;
    if (gs_rollup_update(self->rollup, &self->all->is_closing, &err) == GS_OK)
        err.message[0] = '\0';
    else if (!self->all->is_closing && strcmp(err.message, self->last_failure.message) != 0)
        gs_log(GS_LOG_ERROR, "%s", err.message);
    self->last_failure = err;
}

static int64_t pause_ms(const updater *self)
{
    int64_t for_size_ms = gs_rollup_replaced_bytes(self->rollup) / REPLACED_BYTES_PER_MS,
            least_ms = GS_MAX(self->options->interval_ms, MIN_PAUSE_MS);
    return GS_MAX(least_ms, GS_MIN(for_size_ms, MAX_PAUSE_FOR_SIZE_MS));
}

static int64_t update_in_background(void *context)
{
    updater *self = context;
    if (self->all->is_closing)
        return GS_FOREVER_MS;
    if (gs_rollup_was_updated_elsewhere(self->rollup))
        return STANDBY_INTERVALS *
               GS_MAX(self->work_ms + pause_ms(self), self->all->options->commit_interval_ms);
    int64_t started_ms = gs_monotonic_ms();
    update_or_warn(self);
    self->work_ms = gs_monotonic_ms() - started_ms;
    return pause_ms(self);
}

static void end_threads(gs_rollups *rollups)
{
    rollups->is_closing = true;
    for (size_t i = 0; i < rollups->updaters.count; i++) {
        gs_periodic_stop(rollups->updaters.items[i].thread);
        rollups->updaters.items[i].thread = NULL;
    }
}

/* The caller closes `out`, after a failure too. */
static gs_status open_all(const gs_rollups_options *options, const gs_table *events,
                          const atomic_bool *stop, gs_rollups **out, gs_error *err)
{
    gs_rollups *rollups = *out = gs_alloc(1, sizeof *rollups);
    rollups->options = options;
    rollups->stop = stop;
    rollups->frees_space = gs_backoff_frees_space();
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->count && status == GS_OK; i++) {
        updater *self = gs_list_add(&rollups->updaters);
        *self = (updater){.all = rollups, .options = &options->items[i]};
        status = gs_rollup_open(options, self->options, events, &self->rollup, err);
    }
    return status;
}

gs_status gs_rollups_start(const gs_rollups_options *options, const gs_table *events,
                           const atomic_bool *stop, gs_rollups **out, gs_error *err)
{
    gs_rollups *rollups;
    gs_status status = open_all(options, events, stop, &rollups, err);
    for (size_t i = 0; i < rollups->updaters.count && status == GS_OK; i++) {
        updater *self = &rollups->updaters.items[i];
        gs_rollup_was_updated_elsewhere(self->rollup); /* only what happens from now on counts */
        status = gs_periodic_start(update_in_background, self, pause_ms(self), &self->thread, err);
    }
    if (status != GS_OK)
        gs_rollups_close(rollups);
    *out = status == GS_OK ? rollups : NULL;
    return status;
}

static gs_status update_one(void *context, size_t index, gs_error *err)
{
    gs_rollups *rollups = context;
    gs_backoff_set_frees_space(rollups->frees_space);
    return gs_rollup_update(rollups->updaters.items[index].rollup, rollups->stop, err);
}

static gs_status update_all(gs_rollups *rollups, gs_error *err)
{
    return gs_parallel_for(rollups->updaters.count, rollups->options->threads, update_one, rollups,
                           err);
}

gs_status gs_rollups_finish(gs_rollups *rollups, gs_error *err)
{
    /* This abandons the threads' updates, which do not watch `stop`. */
    end_threads(rollups);
    gs_status status = update_all(rollups, err);
    return *rollups->stop ? GS_OK : status;
}

void gs_rollups_close(gs_rollups *rollups)
{
    if (!rollups)
        return;
    end_threads(rollups);
    for (size_t i = 0; i < rollups->updaters.count; i++)
        gs_rollup_close(rollups->updaters.items[i].rollup);
    free(rollups->updaters.items);
    free(rollups);
}

gs_status gs_rollups_catch_up(const gs_rollups_options *options, const gs_table *events,
                              const atomic_bool *stop, gs_error *err)
{
    gs_rollups *rollups;
    gs_status status = open_all(options, events, stop, &rollups, err);
    if (status == GS_OK)
        status = update_all(rollups, err);
    gs_rollups_close(rollups);
    if (status != GS_OK && *stop)
        return gs_fail(err, GS_FAILED,
                       "stopped before the rollups had caught up; the next \"geosluice run\" or "
                       "\"geosluice maintain\" brings them up to date");
    return status;
}

gs_status gs_rollups_reached(const gs_rollups_options *options, gs_fs *fs, int64_t *sequence_number,
                             gs_error *err)
{
    *sequence_number = INT64_MAX;
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->count && status == GS_OK; i++) {
        gs_table *table = NULL;
        gs_watermark watermark = {0};
        const gs_rollup_options *rollup = &options->items[i];
        status = gs_table_open_named(fs, rollup->location, rollup->table_name, &table, err);
        if (status == GS_OK)
            status = gs_watermark_read(table, &watermark, err);
        else if (status == GS_NOT_FOUND)
            status = GS_OK;
        *sequence_number = GS_MIN(*sequence_number, watermark.sequence_number);
        gs_watermark_free(&watermark);
        gs_table_close(table);
    }
    return status;
}
