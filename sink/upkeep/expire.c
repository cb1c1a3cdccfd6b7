/* Retention of rows, and expiry of snapshots. */
#include "core/clock.h"
#include "core/log.h"
#include "sink/upkeep/upkeep.h"
#include "table/clock.h"
#include "table/commit.h"
#include "table/scan.h"

#include <inttypes.h>

gs_status gs_upkeep_now(const gs_table *table, const gs_upkeep_options *options, int64_t *now_us,
                        gs_error *err)
{
    *now_us = gs_now_us();
    return options->dry_run ? GS_OK : gs_table_checked_now(table, now_us, err);
}

int64_t gs_upkeep_cutoff_us(const gs_upkeep_options *options, int64_t now_us)
{
    return options->retention_ms ? now_us - options->retention_ms * 1000 : GS_START_OF_TIME;
}

typedef struct {
    const gs_upkeep_options *options;
    int64_t cutoff_us;
    gs_scan *scan; /* holds the removed files until the commit is done */

    gs_file_tally dropped;
    int64_t rows, last_snapshot_id; /* which still has the rows */
    gs_period period;
} retention;

static gs_status plan_retention(void *context, const gs_table *table, gs_table_change *change,
                                gs_error *err)
{
    retention *job = context;
    gs_scan_close(job->scan);
    *job = (retention){job->options, job->cutoff_us, .period = GS_NO_TIME};
    gs_status status =
        gs_scan_open(table, (gs_period){GS_START_OF_TIME, job->cutoff_us}, &job->scan, err);
    for (size_t i = 0; status == GS_OK && i < gs_scan_files(job->scan)->count; i++) {
        const gs_data_file *file = gs_scan_files(job->scan)->items[i];
        gs_period partition = gs_data_file_partition(file);
        if (partition.until_us > job->cutoff_us ||
            gs_data_file_sequence_number(file) > job->options->rolled_up_to)
            continue;
        gs_tally_file(&job->dropped, gs_data_file_size(file));
        job->rows += gs_data_file_rows(file);
        job->period = gs_periods_span(job->period, partition);
        if (!job->options->dry_run)
            gs_table_change_remove_file(change, file);
    }
    if (status == GS_OK && job->options->check_before_drop)
        status = job->options->check_before_drop(job->options->context, err);
    if (job->dropped.files > 0 && !job->options->dry_run) {
        job->last_snapshot_id = gs_snapshot_id(gs_table_current_snapshot(table));
        gs_table_change_advance_instant(change, table, GS_RETAINED_FROM_KEY, job->period.until_us);
    }
    return status;
}

gs_status gs_upkeep_drop_old_rows(gs_table *table, const gs_upkeep_options *options,
                                  gs_upkeep_report *report, gs_error *err)
{
    if (options->retention_ms == 0)
        return GS_OK;
    int64_t now_us;
    gs_status status = gs_upkeep_now(table, options, &now_us, err);
    if (status != GS_OK)
        return status;
    retention job = {options, .cutoff_us = gs_upkeep_cutoff_us(options, now_us)};
    status = gs_table_commit(table, plan_retention, &job, err);
    gs_scan_close(job.scan);
    if (status != GS_OK)
        return status;
    gs_tally_add(&report->dropped, job.dropped);
    if (job.dropped.files > 0 && !options->dry_run)
        gs_log(GS_LOG_INFO,
               "retention dropped %" PRId64 " rows in %" PRIu64
               " files, from %s to %s; snapshot %" PRId64 " has them until it expires",
               job.rows, job.dropped.files, gs_timestamp_format(job.period.from_us).text,
               gs_timestamp_format(job.period.until_us).text, job.last_snapshot_id);
    return GS_OK;
}

typedef struct {
    const gs_upkeep_options *options;
    int64_t now_us;
    size_t expired;
} expiry;

static gs_status plan_expiry(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    expiry *job = context;
    int64_t since_us = job->now_us - job->options->history_ms * 1000;
    for (const gs_snapshot *snapshot = gs_table_current_snapshot(table);
         snapshot && gs_snapshot_sequence_number(snapshot) > job->options->rolled_up_to;
         snapshot = gs_table_parent_snapshot(table, snapshot))
        since_us = GS_MIN(since_us, gs_snapshot_time_us(snapshot) - 1);
    gs_status status = gs_table_count_expired(table, since_us, &job->expired, err);
    if (job->expired > 0 && !job->options->dry_run)
        gs_table_change_expire(change, since_us);
    return status;
}

gs_status gs_upkeep_expire_snapshots(gs_table *table, const gs_upkeep_options *options,
                                     gs_upkeep_report *report, gs_error *err)
{
    expiry job = {.options = options};
    gs_status status = gs_upkeep_now(table, options, &job.now_us, err);
    if (status == GS_OK)
        status = gs_table_commit(table, plan_expiry, &job, err);
    if (status == GS_OK)
        report->expired_snapshots += job.expired;
    return status;
}
