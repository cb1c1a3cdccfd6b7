/* The range is cut into windows of whole partitions, and each window is one commit. That commit
 * removes just the files that were read, so rows that arrive meanwhile are left alone. */
#include "pipeline/replay/replay.h"

#include "core/clock.h"
#include "core/log.h"
#include "enrich/reference/log.h"
#include "pipeline/config/recorded.h"
#include "pipeline/maintain.h"
#include "pipeline/replay/window.h"
#include "sink/rollup/rollups.h"
#include "sink/upkeep/ordered_scan.h"
#include "sink/upkeep/staleness.h"
#include "table/commit.h"
#include "table/scan.h"

enum {
    MAX_ATTEMPTS = 6,
    COMMIT_ALLOWANCE_MS = 2000,
    LONGEST_WAIT_MS = 60 * 1000,
    POLL_MS = 50,
    /* Each window reads its stretch of the topic, which for rows out of order is all of it. */
    TOPIC_WINDOW_FACTOR = 8,
};

/* Rollups have outlived the rows before this, and late ones there are about to be dropped. */
static gs_period retained_part(const gs_table *table, gs_period range)
{
    int64_t from_us = gs_table_instant(table, GS_RETAINED_FROM_KEY);
    if (range.from_us < from_us)
        gs_log(GS_LOG_INFO, "retention has dropped the rows before %s",
               gs_timestamp_format(from_us).text);
    return gs_periods_common(range, (gs_period){from_us, GS_END_OF_TIME});
}

/* They cover the whole range, empty hours too, so that none of it is left marked as stale. */
static gs_status cut_windows(gs_replayer *replayer, gs_periods *out, gs_error *err)
{
    gs_period rest = retained_part(replayer->table_context->table, replayer->options->range);
    if (gs_period_is_empty(rest))
        return GS_OK;
    gs_scan *scan;
    gs_status status = gs_scan_open(replayer->table_context->table, rest, &scan, err);
    int64_t bytes = 0, last_from_us = GS_START_OF_TIME,
            limit = gs_rewrite_bytes(&replayer->table_context->settings->upkeep) *
                    (replayer->topics ? TOPIC_WINDOW_FACTOR : 1);
    for (size_t i = 0; status == GS_OK && i < gs_scan_files(scan)->count; i++) {
        const gs_data_file *file = gs_scan_files(scan)->items[i];
        int64_t from_us = gs_data_file_partition(file).from_us;
        if (bytes >= limit && from_us > GS_MAX(last_from_us, rest.from_us)) {
            *gs_list_add(out) = (gs_period){rest.from_us, from_us};
            rest.from_us = from_us;
            bytes = 0;
        }
        last_from_us = from_us;
        bytes += gs_data_file_size(file);
        replayer->progress.rows_to_read += (uint64_t)gs_data_file_rows(file);
    }
    *gs_list_add(out) = rest;
    gs_scan_close(scan);
    return status;
}

static gs_status replay_window(gs_replayer *replayer, gs_period window, gs_error *err)
{
    gs_lease *lease;
    gs_status status = gs_lease_take(replayer->table_context->table, GS_LEASE_REPLAY, window,
                                     replayer->options->stop, &lease, err);
    if (status != GS_OK)
        return status;
    uint64_t rows_read = replayer->progress.rows_read;
    for (int attempt = 1;; attempt++) {
        replayer->progress.rows_read = rows_read;
        status = gs_replay_window(replayer, window, lease, attempt == MAX_ATTEMPTS, err);
        if (status != GS_CONFLICT || attempt == MAX_ATTEMPTS)
            break;
        gs_log(GS_LOG_INFO, "%s; starting again from %s", err->message,
               gs_timestamp_format(window.from_us).text);
    }
    gs_lease_release(lease);
    if (status == GS_OK)
        replayer->progress.reached_us = window.until_us;
    return status;
}

static gs_status replay_range(gs_replayer *replayer, gs_error *err)
{
    gs_periods windows = {0};
    gs_status status = cut_windows(replayer, &windows, err);
    /* A refusal should come before anything is changed. */
    for (size_t i = 1; status == GS_OK && replayer->topics && i < windows.count; i++)
        status = gs_replay_check_window(replayer, windows.items[i], err);
    for (size_t i = 0; status == GS_OK && i < windows.count; i++)
        status = replay_window(replayer, windows.items[i], err);
    free(windows.items);
    return status;
}

static gs_status make_enrichers(gs_replayer *replayer, gs_error *err)
{
    const gs_settings *settings = replayer->table_context->settings;
    while (replayer->enrichers.count < gs_ordered_scan_threads(&settings->upkeep)) {
        gs_enricher *enricher;
        gs_status status = gs_enricher_new(&settings->enrich, &enricher, err);
        if (status != GS_OK)
            return status;
        *gs_list_add(&replayer->enrichers) = enricher;
    }
    return GS_OK;
}

/* As a worker does, so that pushes and layers count that no worker has seen yet. */
static gs_status load_snapshot(gs_replayer *replayer, gs_error *err)
{
    gs_reference_options options = gs_table_context_reference_options(replayer->table_context);
    options.change = replayer->options->changed_layers;
    options.changed_from_us = replayer->options->changed_from_us;
    gs_reference *reference;
    gs_status status = gs_reference_open(&options, &reference, err);
    if (status == GS_OK)
        replayer->reference_snapshot = gs_reference_current(reference, &replayer->version);
    gs_reference_close(reference);
    return status;
}

/* Right after a push, workers hold rows that they enriched before it. Were those committed after
 * the replay had passed, they would need another. */
static gs_status await_rows_in_flight(const gs_replayer *replayer, gs_error *err)
{
    const gs_table_context *table_context = replayer->table_context;
    const gs_table_settings *table = &table_context->settings->table;
    char *log =
        gs_reference_log_path((gs_reference_log){table_context->fs, table->location}, "log");
    gs_file_info last_change;
    gs_status status = gs_fs_stat(table_context->fs, log, &last_change, err);
    free(log);
    int64_t wait_ms = GS_MIN(table->commit_interval_ms + COMMIT_ALLOWANCE_MS, LONGEST_WAIT_MS);
    int64_t until_us = GS_MIN(last_change.modified_us, gs_now_us()) + wait_ms * 1000;
    while (status == GS_OK && gs_now_us() < until_us && !*replayer->options->stop)
        gs_sleep_ms(POLL_MS);
    return status == GS_OK || status == GS_NOT_FOUND ? gs_table_refresh(table_context->table, err)
                                                     : status;
}

gs_status gs_replay(gs_table_context *table_context, const gs_replay_options *options,
                    gs_replay_progress *out, gs_error *err)
{
    gs_replayer replayer = {table_context, options, .progress.reached_us = options->range.from_us};
    gs_status status = gs_table_context_check_table(table_context, err);
    if (status == GS_OK)
        status = gs_table_config_commit(table_context, options->confirm_changes, err);
    if (status == GS_OK)
        status = gs_table_context_check_rewritable(table_context, err);
    if (status == GS_OK && options->from_topic)
        status = gs_rereader_open(table_context, options->stop, &replayer.topics, err);
    if (status == GS_OK)
        status = make_enrichers(&replayer, err);
    if (status == GS_OK)
        status = load_snapshot(&replayer, err);
    if (status == GS_OK && table_context->settings->source.topics.count > 0)
        status = await_rows_in_flight(&replayer, err);
    if (status == GS_OK)
        status = replay_range(&replayer, err);
    gs_rereader_close(replayer.topics);
    gs_list_free_pointers(&replayer.enrichers, gs_enricher_free);
    gs_reference_snapshot_release(replayer.reference_snapshot);
    *out = replayer.progress;
    return status == GS_OK ? gs_rollups_catch_up(&table_context->settings->rollups,
                                                 table_context->table, options->stop, err)
                           : status;
}
