/* The counters and the readiness of the run that this server is a part of. */
#include "pipeline/run.h"
#include "core/backoff.h"
#include "serve/metrics.h"
#include "serve/services.h"

#include <inttypes.h>

enum {
    /* A shorter wait, as at a failover, should not take a worker out of a load balancer. */
    UNREADY_AFTER_MS = 3000
};

static gs_status check_waits(void *run, gs_error *err)
{
    (void)run;
    gs_backoff_wait wait = gs_backoff_longest();
    if (wait.duration_ms < UNREADY_AFTER_MS)
        return GS_OK;
    *err = wait.cause;
    return gs_fail_in(err, GS_UNAVAILABLE, "waiting for %" PRId64 " s (%s)",
                      wait.duration_ms / 1000, gs_outage_name(wait.cause.outage));
}

static void append_metrics(void *run, gs_buffer *out)
{
    gs_run_progress progress = gs_run_progress_of(run);
    const gs_sink_totals *committed = progress.committed;
    gs_metric_append(out, "gs_records_read_total", "Records that this worker has read.",
                     (double)progress.read);
    gs_metric_append(out, "gs_rows_committed_total", "Rows that it has committed.",
                     (double)committed->rows);
    gs_metric_append(out, "gs_rows_rejected_total", "Rejects that it has committed.",
                     (double)committed->rejects);
    gs_metric_describe(out, "gs_records_skipped_total", "Records that it has only counted.");
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        gs_buffer_printf(out, "gs_records_skipped_total{kind=\"%s\"} %" PRIu64 "\n",
                         gs_skip_kind_names[kind], (uint64_t)committed->skipped[kind]);
    gs_metric_append(out, "gs_commits_total", "Its commits.", (double)committed->commits);
    gs_metric_append(out, "gs_files_written_total", "Data files in those commits.",
                     (double)committed->files);
    gs_metric_append(out, "gs_bytes_written_total", "Their size.", (double)committed->bytes);
    gs_metric_append(out, "gs_feed_messages_shortened_total",
                     "Rows that it sent to the feed without the values that did not fit.",
                     (double)progress.feed_shortened);
}

const gs_service gs_run_service = {
    .routes = (const gs_route[]){{0}},
    .check = check_waits,
    .append_metrics = append_metrics,
};
