#include "serve/table_watcher.h"

#include "core/clock.h"
#include "core/thread.h"
#include "sink/rollup/definition.h"
#include "sink/upkeep/upkeep.h"

#include <pthread.h>

enum {
    POLL_MS = 200,
    SILENT_TOO_LONG_MS = 15000,
    RECENT_COMMITS = 60,
    BOUNDS_PAUSE_RATIO = 20, /* the manifests are read for a twentieth of the time at most */
};

struct gs_table_watcher {
    const gs_settings *settings;
    gs_fs *fs;
    gs_periodic *thread;

    gs_table *events, **rollups;
    bool has_found_events;
    uint64_t seen; /* a sum of snapshot ids */
    bool bounds_are_stale;
    int64_t next_bounds_ms;

    pthread_mutex_t lock; /* guards the rest, which only the thread changes */
    gs_table_state state;
    gs_status health;
    gs_error cause;
    int64_t polled_ms;
};

void gs_table_state_free(gs_table_state *state)
{
    gs_batch_free(&state->schema);
    json_decref(state->commits);
    free(state->rollups);
    *state = (gs_table_state){0};
}

static const gs_snapshot *snapshot_of(const gs_table *table)
{
    return table ? gs_table_current_snapshot(table) : NULL;
}

static json_t *recent_commits(const gs_table *table)
{
    json_t *commits = json_array();
    for (const gs_snapshot *at = snapshot_of(table);
         at && json_array_size(commits) < RECENT_COMMITS; at = gs_table_parent_snapshot(table, at))
        json_array_append_new(commits,
                              json_pack("{sI ss ss? sI sI sI}", "sequence",
                                        (json_int_t)gs_snapshot_sequence_number(at), "time",
                                        gs_timestamp_format(gs_snapshot_time_us(at)).text,
                                        "operation", gs_snapshot_summary(at, "operation"), "rows",
                                        gs_snapshot_count(at, "added-records"), "files",
                                        gs_snapshot_count(at, "added-data-files"), "bytes",
                                        gs_snapshot_count(at, "added-files-size")));
    return commits;
}

/* A rollup whose stored definition differs from the config's counts as not built. */
static gs_rollup_state describe_rollup(const gs_table *table, const gs_rollup_options *options,
                                       const gs_snapshot *events)
{
    gs_watermark stored;
    bool is_built = gs_watermark_read(table, &stored, &(gs_error){0}) == GS_OK &&
                    stored.snapshot_id != 0 && gs_watermark_has_definition(&stored, options);
    gs_rollup_state state = {is_built, is_built && stored.snapshot_id == gs_snapshot_id(events),
                             gs_snapshot_count(snapshot_of(table), "total-records"),
                             stored.kept_from_us, stored.snapshot_time_us};
    gs_watermark_free(&stored);
    return state;
}

static void describe(const gs_table_watcher *watcher, gs_table_state *out)
{
    const gs_snapshot *snapshot = snapshot_of(watcher->events);
    size_t rollup_count = watcher->settings->rollups.count;
    out->rollups = gs_alloc(rollup_count, sizeof *out->rollups);
    out->commits = recent_commits(watcher->events);
    if (!snapshot)
        return;
    out->schema = gs_batch_like(gs_table_schema(watcher->events));
    out->rows = gs_snapshot_count(snapshot, "total-records");
    out->files = gs_snapshot_count(snapshot, "total-data-files");
    out->bytes = gs_snapshot_count(snapshot, "total-files-size");
    out->committed_us = gs_snapshot_time_us(snapshot);
    out->retained_from_us = gs_table_instant(watcher->events, GS_RETAINED_FROM_KEY);
    for (size_t i = 0; i < rollup_count; i++) {
        if (watcher->rollups[i])
            out->rollups[i] = describe_rollup(watcher->rollups[i],
                                              &watcher->settings->rollups.items[i], snapshot);
    }
}

/* A table that fails is opened afresh next time, since another may have taken its place. */
static gs_status refresh(const gs_table_watcher *watcher, const gs_rollup_options *rollup,
                         gs_table **table, uint64_t *sum, gs_error *err)
{
    const gs_table_settings *events = &watcher->settings->table;
    gs_status status =
        *table   ? gs_table_refresh(*table, err)
        : rollup ? gs_rollup_table_open(watcher->fs, rollup, table, err)
                 : gs_table_open_named(watcher->fs, events->location, events->name, table, err);
    if (status != GS_OK) {
        gs_table_close(*table);
        *table = NULL;
    }
    if (snapshot_of(*table))
        *sum += (uint64_t)gs_snapshot_id(snapshot_of(*table));
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status poll_tables(gs_table_watcher *watcher, gs_error *err)
{
    const gs_rollups_options *rollups = &watcher->settings->rollups;
    uint64_t sum = 1;
    gs_status status = refresh(watcher, NULL, &watcher->events, &sum, err);
    if (status == GS_OK && !watcher->events && watcher->has_found_events)
        return gs_fail(err, GS_FAILED, "the table at %s has vanished",
                       watcher->settings->table.location);
    watcher->has_found_events |= watcher->events != NULL;
    if (status == GS_OK && watcher->events)
        status = gs_table_context_check_table(
            &(gs_table_context){watcher->settings, watcher->fs, watcher->events}, err);
    for (size_t i = 0; status == GS_OK && i < rollups->count; i++)
        status = refresh(watcher, &rollups->items[i], &watcher->rollups[i], &sum, err);
    if (status != GS_OK)
        return status;
    bool has_changed = sum != watcher->seen;
    watcher->seen = sum;
    watcher->bounds_are_stale |= has_changed;
    int64_t start_ms = gs_monotonic_ms();
    bool reads_bounds =
        watcher->bounds_are_stale && watcher->events && start_ms >= watcher->next_bounds_ms;
    if (!has_changed && !reads_bounds)
        return GS_OK;

    /* The answer cache needs versions that grow, even if the clock is set back. */
    gs_table_state old = watcher->state,
                   fresh = {GS_MAX(gs_now_us(), old.version + 1), .bounds = old.bounds};
    describe(watcher, &fresh);
    if (reads_bounds) {
        status = gs_table_bounds_read(watcher->events, &fresh.bounds, err);
        watcher->bounds_are_stale = status != GS_OK;
        watcher->next_bounds_ms = start_ms + BOUNDS_PAUSE_RATIO * (gs_monotonic_ms() - start_ms);
    }
    pthread_mutex_lock(&watcher->lock);
    watcher->state = fresh;
    pthread_mutex_unlock(&watcher->lock);
    gs_table_state_free(&old);
    return status;
}

static int64_t poll_and_record(void *context)
{
    gs_table_watcher *watcher = context;
    gs_error err = {0};
    gs_status status = poll_tables(watcher, &err);
    pthread_mutex_lock(&watcher->lock);
    watcher->health = status;
    watcher->cause = err;
    watcher->polled_ms = gs_monotonic_ms();
    pthread_mutex_unlock(&watcher->lock);
    return POLL_MS;
}

gs_status gs_table_watcher_start(const gs_table_context *table_context, gs_table_watcher **out,
                                 gs_error *err)
{
    gs_table_watcher *watcher = *out = gs_alloc(1, sizeof *watcher);
    *watcher = (gs_table_watcher){
        table_context->settings, table_context->fs,
        .rollups = gs_alloc(table_context->settings->rollups.count, sizeof(gs_table *)),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    describe(watcher, &watcher->state);
    poll_and_record(watcher);
    if (watcher->health == GS_BAD_CONFIG)
        return gs_table_watcher_check(watcher, err);
    return gs_periodic_start(poll_and_record, watcher, POLL_MS, &watcher->thread, err);
}

void gs_table_watcher_stop(gs_table_watcher *watcher)
{
    if (!watcher)
        return;
    gs_periodic_stop(watcher->thread);
    gs_table_close(watcher->events);
    for (size_t i = 0; i < watcher->settings->rollups.count; i++)
        gs_table_close(watcher->rollups[i]);
    free(watcher->rollups);
    gs_table_state_free(&watcher->state);
    free(watcher);
}

gs_table_state gs_table_watcher_state(gs_table_watcher *watcher)
{
    size_t rollup_count = watcher->settings->rollups.count;
    pthread_mutex_lock(&watcher->lock);
    gs_table_state copy = watcher->state;
    copy.schema = gs_batch_like(&copy.schema);
    /* Jansson frees a value without acquiring other threads' reads of it, so none is shared. */
    copy.commits = json_deep_copy(copy.commits);
    copy.rollups = memcpy(gs_alloc(rollup_count, sizeof *copy.rollups), copy.rollups,
                          rollup_count * sizeof *copy.rollups);
    pthread_mutex_unlock(&watcher->lock);
    return copy;
}

int64_t gs_table_watcher_version(gs_table_watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    int64_t version = watcher->state.version;
    pthread_mutex_unlock(&watcher->lock);
    return version;
}

gs_status gs_table_watcher_check(gs_table_watcher *watcher, gs_error *err)
{
    pthread_mutex_lock(&watcher->lock);
    gs_status status = watcher->health;
    *err = watcher->cause;
    if (gs_monotonic_ms() - watcher->polled_ms > SILENT_TOO_LONG_MS)
        status = gs_fail(err, GS_UNAVAILABLE, "the table's file system does not answer");
    pthread_mutex_unlock(&watcher->lock);
    return status;
}
