#include "sink/rollup/rollups.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"
#include "sink/rollup/definition.h"
#include "sink/rollup/rollup.h"

enum {
    MIN_PAUSE_MS = 50,
    MAX_RETRY_PAUSE_MS = 60 * 1000,
};

typedef struct {
    gs_rollups *all;
    gs_rollup *rollup;
    gs_periodic *thread;
    int64_t pause_ms;
    gs_error last_failure;
} follower;

struct gs_rollups {
    const gs_rollups_options *options;
    gs_rollups_run run;
    GS_LIST(follower) followers;
    atomic_bool is_closing, is_refused;
    gs_error refusal;
};

static int64_t follow_in_background(void *context)
{
    follower *self = context;
    gs_rollups *all = self->all;
    gs_rollup_pace pace = {(size_t)*all->run.peer_count + 1,
                           all->run.until_end || *all->run.is_behind};
    int64_t started_ms = gs_monotonic_ms();
    gs_error err = {0};
    gs_status status = gs_rollup_follow(self->rollup, pace, &all->is_closing, &err);
    if (status == GS_BAD_CONFIG && !atomic_exchange(&all->is_refused, true))
        all->refusal = err;
    if (all->is_closing || all->is_refused)
        return GS_FOREVER_MS;
    if (status != GS_OK && strcmp(err.message, self->last_failure.message) != 0)
        gs_log(GS_LOG_ERROR, "%s", err.message);
    self->last_failure = status == GS_OK ? (gs_error){0} : err;
    /* A long publication that keeps failing must leave the processors to ingestion. */
    int64_t retry_ms = status == GS_OK ? 0 : 10 * (gs_monotonic_ms() - started_ms);
    return self->pause_ms + GS_MIN(retry_ms, MAX_RETRY_PAUSE_MS);
}

bool gs_rollups_are_refused(const gs_rollups *rollups)
{
    return rollups->is_refused;
}

static void end_threads(gs_rollups *rollups)
{
    rollups->is_closing = true;
    for (size_t i = 0; i < rollups->followers.count; i++) {
        gs_periodic_stop(rollups->followers.items[i].thread);
        rollups->followers.items[i].thread = NULL;
    }
}

/* The caller closes `out`, after a failure too. */
static gs_status open_all(const gs_rollups_options *options, const gs_table *events,
                          gs_rollups_run run, gs_rollups **out, gs_error *err)
{
    gs_rollups *rollups = *out = gs_alloc(1, sizeof *rollups);
    rollups->options = options;
    rollups->run = run;
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->count && status == GS_OK; i++) {
        follower *self = gs_list_add(&rollups->followers);
        *self =
            (follower){rollups, .pause_ms = GS_MAX(options->items[i].interval_ms, MIN_PAUSE_MS)};
        status = gs_rollup_open(options, &options->items[i], events, &self->rollup, err);
    }
    return status;
}

gs_status gs_rollups_start(const gs_rollups_options *options, const gs_table *events,
                           gs_rollups_run run, gs_rollups **out, gs_error *err)
{
    gs_rollups *rollups;
    gs_status status = open_all(options, events, run, &rollups, err);
    for (size_t i = 0; i < rollups->followers.count && status == GS_OK; i++) {
        follower *self = &rollups->followers.items[i];
        status = gs_periodic_start(follow_in_background, self, self->pause_ms, &self->thread, err);
    }
    if (status != GS_OK)
        gs_rollups_close(rollups);
    *out = status == GS_OK ? rollups : NULL;
    return status;
}

/* One after another, since each has threads and memory of its own. */
static gs_status catch_up_all(gs_rollups *rollups, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < rollups->followers.count; i++) {
        gs_error cause;
        gs_status own =
            gs_rollup_catch_up(rollups->followers.items[i].rollup, rollups->run.stop, &cause);
        if (own != GS_OK && status == GS_OK)
            status = gs_fail(err, own, "%s", cause.message);
    }
    return status;
}

gs_status gs_rollups_finish(gs_rollups *rollups, gs_error *err)
{
    /* This abandons the threads' publications, which do not watch `stop`. */
    end_threads(rollups);
    if (rollups->is_refused)
        return gs_fail(err, GS_BAD_CONFIG, "%s", rollups->refusal.message);
    gs_status status = catch_up_all(rollups, err);
    return *rollups->run.stop ? GS_OK : status;
}

void gs_rollups_close(gs_rollups *rollups)
{
    if (!rollups)
        return;
    end_threads(rollups);
    for (size_t i = 0; i < rollups->followers.count; i++)
        gs_rollup_close(rollups->followers.items[i].rollup);
    free(rollups->followers.items);
    free(rollups);
}

gs_status gs_rollups_catch_up(const gs_rollups_options *options, const gs_table *events,
                              const atomic_bool *stop, gs_error *err)
{
    gs_rollups *rollups;
    gs_status status = open_all(options, events, (gs_rollups_run){.stop = stop}, &rollups, err);
    if (status == GS_OK)
        status = catch_up_all(rollups, err);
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
        status = gs_rollup_table_open(fs, &options->items[i], &table, err);
        if (status == GS_OK)
            status = gs_watermark_read(table, &watermark, err);
        else if (status == GS_NOT_FOUND)
            status = GS_OK;
        /* Compaction would change checksums of names. The next publication replaces them. */
        *sequence_number = watermark.version == GS_WATERMARK_OF_NAMES
                               ? 0
                               : GS_MIN(*sequence_number, watermark.sequence_number);
        gs_watermark_free(&watermark);
        gs_table_close(table);
    }
    return status;
}
