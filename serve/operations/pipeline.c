/* The pipeline's status, as JSON and as Prometheus metrics. All but this process's own wait comes
 * from the table and from Kafka, so any server tells the same of a whole cluster. */
#include "core/backoff.h"
#include "core/clock.h"
#include "core/json.h"
#include "serve/metrics.h"
#include "serve/operations/status_report.h"
#include "serve/services.h"
#include "serve/tables.h"

#include <pthread.h>

enum {
    REPORT_LASTS_MS = 2000,
    RETRY_TIMEOUT_MS = 500, /* a worker waits for ever, but its metrics must tell of that */
};

typedef struct {
    const gs_tables *tables;
    pthread_mutex_t lock;
    json_t *report;
    int64_t expires_ms;

    json_t *last_commit_time;
    int64_t stalled_since_ms; /* 0 while no record waits */
} reporter;

static json_t *fresh_report(const gs_tables *tables)
{
    gs_error err;
    gs_table_context table_context = {0};
    json_t *report = NULL;
    gs_backoff_limit_thread_ms(RETRY_TIMEOUT_MS);
    gs_status status = gs_table_watcher_check(tables->watcher, &err);
    if (status == GS_OK)
        status = gs_table_context_open(tables->table_context.settings, &table_context, &err);
    if (status == GS_OK)
        status = gs_status_report(&table_context, &report, &err);
    gs_table_context_close(&table_context);
    gs_backoff_limit_thread_ms(INT64_MAX);
    if (status == GS_OK)
        return report;
    return json_pack("{so*}", "error", status == GS_NOT_FOUND ? NULL : json_string(err.message));
}

static bool has_lag(const json_t *report)
{
    const json_t *lags = json_object_get(report, "lag");
    for (size_t i = 0; i < json_array_size(lags); i++)
        if (gs_json_int(json_array_get(lags, i), "lag") > 0)
            return true;
    return gs_json_int(report, "exchange_records") > 0;
}

/* Adds how long records have been seen to wait with no commit. The age of the last commit cannot
 * tell that, since it is also great when a quiet topic has just had a record. */
static void time_stall(reporter *self)
{
    json_t *commit_time = json_object_get(json_object_get(self->report, "last_commit"), "time");
    bool has_committed = commit_time && !json_equal(commit_time, self->last_commit_time);
    json_decref(self->last_commit_time);
    self->last_commit_time = json_incref(commit_time);
    int64_t now_ms = gs_monotonic_ms();
    if (!has_lag(self->report))
        self->stalled_since_ms = 0;
    else if (has_committed || self->stalled_since_ms == 0)
        self->stalled_since_ms = now_ms;
    int64_t stalled_ms = self->stalled_since_ms ? now_ms - self->stalled_since_ms : 0;
    json_object_set_new(self->report, "stalled_seconds", json_real((double)stalled_ms / 1000));
}

/* Asking Kafka takes a connection of its own, so viewers share an answer for a while. */
static json_t *current_report(reporter *self)
{
    pthread_mutex_lock(&self->lock);
    if (gs_monotonic_ms() >= self->expires_ms) {
        json_decref(self->report);
        self->report = fresh_report(self->tables);
        time_stall(self);
        self->expires_ms = gs_monotonic_ms() + REPORT_LASTS_MS;
    }
    json_t *copy = json_deep_copy(self->report);
    pthread_mutex_unlock(&self->lock);
    return copy;
}

static void add_own_wait(json_t *report)
{
    gs_backoff_wait wait = gs_backoff_longest();
    if (wait.duration_ms == 0)
        return;
    json_t *outage = gs_status_describe_outage(&wait.cause);
    json_object_set_new(outage, "waited_seconds", json_real((double)wait.duration_ms / 1000));
    json_object_set_new(report, "outage", outage);
}

static gs_status get_pipeline(void *context, gs_request *request, gs_error *err)
{
    (void)err;
    reporter *self = context;
    json_t *report = current_report(self);
    gs_table_state state = gs_table_watcher_state(self->tables->watcher);
    gs_json_set_text(report, "now", gs_timestamp_format(gs_now_us()).text);
    json_object_set(report, "commits", state.commits);
    add_own_wait(report);
    if (state.bounds.newest_us != 0)
        gs_json_set_text(report, "newest_event", gs_timestamp_format(state.bounds.newest_us).text);
    json_object_set_new(
        report, "commit_interval_seconds",
        json_real((double)self->tables->table_context.settings->table.commit_interval_ms / 1000));
    gs_table_state_free(&state);
    return gs_reply_json(request, 200, NULL, report);
}

static void append_table_metrics(const gs_tables *tables, gs_buffer *out)
{
    gs_table_state state = gs_table_watcher_state(tables->watcher);
    gs_metric_append(out, "gs_table_up", "Whether the table can be read.",
                     gs_table_watcher_check(tables->watcher, &(gs_error){0}) == GS_OK);
    gs_metric_append(out, "gs_table_rows", "Rows in the table's data files.", (double)state.rows);
    gs_metric_append(out, "gs_table_files", "The table's data files.", (double)state.files);
    gs_metric_append(out, "gs_table_bytes", "Their size.", (double)state.bytes);
    if (state.committed_us != 0)
        gs_metric_append(out, "gs_last_commit_timestamp_seconds", "When the table last changed.",
                         (double)state.committed_us / GS_SECOND_US);
    if (state.bounds.newest_us != 0)
        gs_metric_append(out, "gs_newest_event_timestamp_seconds",
                         "The latest event_time that is not in the future.",
                         (double)state.bounds.newest_us / GS_SECOND_US);

    const gs_rollups_options *rollups = &tables->table_context.settings->rollups;
    gs_metric_describe(out, "gs_rollup_behind", "Whether a rollup's table lacks the last commit.");
    for (size_t i = 0; state.committed_us != 0 && i < rollups->count; i++)
        gs_buffer_printf(out, "gs_rollup_behind{rollup=\"%s\"} %d\n", rollups->items[i].name,
                         !state.rollups[i].is_current);
    gs_metric_describe(out, "gs_rollup_watermark_timestamp_seconds",
                       "When the commit was made that a rollup's table has reached.");
    for (size_t i = 0; state.committed_us != 0 && i < rollups->count; i++)
        gs_buffer_printf(out, "gs_rollup_watermark_timestamp_seconds{rollup=\"%s\"} %.3f\n",
                         rollups->items[i].name,
                         (double)state.rollups[i].published_us / GS_SECOND_US);
    gs_table_state_free(&state);
}

/* A sample for each of `items` that has the member `key`, which counts as 1 if it is no number.
 * Kafka allows nothing in a topic's name that a label would have to escape. */
static void append_by_partition(gs_buffer *out, const char *name, const char *help,
                                const json_t *items, const char *key)
{
    gs_metric_describe(out, name, help);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i), *value = json_object_get(item, key);
        const char *topic = gs_json_text_or_null(item, "topic");
        if (value)
            gs_buffer_printf(out, "%s{topic=\"%s\",partition=\"%lld\"} %.16g\n", name, topic,
                             (long long)gs_json_int(item, "partition"),
                             json_is_number(value) ? json_number_value(value) : 1);
    }
}

/* `more`, which may be NULL, is added to `kinds`. */
static void append_by_kind(gs_buffer *out, const char *name, const char *help, json_t *kinds,
                           const json_t *more)
{
    gs_metric_describe(out, name, help);
    for (void *at = json_object_iter(kinds); at; at = json_object_iter_next(kinds, at))
        gs_buffer_printf(out, "%s{kind=\"%s\"} %lld\n", name, json_object_iter_key(at),
                         json_integer_value(json_object_iter_value(at)) +
                             gs_json_int(more, json_object_iter_key(at)));
}

static void append_trouble(gs_buffer *out, const json_t *report, const gs_settings *settings)
{
    const char *cause = gs_json_text(json_object_get(report, "outage"), "cause");
    gs_metric_describe(out, "gs_table_unwritable", "Whether a write to the table's folder fails.");
    for (gs_outage outage = GS_OUTAGE_STORAGE; outage <= GS_OUTAGE_NO_SPACE; outage++)
        gs_buffer_printf(out, "gs_table_unwritable{cause=\"%s\"} %d\n", gs_outage_name(outage),
                         strcmp(cause, gs_outage_name(outage)) == 0);
    gs_metric_append(out, "gs_stalled_seconds", "How long records have waited with no commit.",
                     json_number_value(json_object_get(report, "stalled_seconds")));
    gs_metric_append(out, "gs_commit_interval_seconds", "The config's table.commit_interval.",
                     (double)settings->table.commit_interval_ms / 1000);
}

static void append_metrics(void *context, gs_buffer *out)
{
    reporter *self = context;
    append_table_metrics(self->tables, out);
    json_t *report = current_report(self), *lag = json_object_get(report, "lag"),
           *busiest = json_object_get(json_object_get(report, "plan"), "busiest");
    if (lag || json_object_get(report, "kafka_error"))
        gs_metric_append(out, "gs_kafka_up", "Whether Kafka answered.",
                         !json_object_get(report, "kafka_error"));
    append_by_partition(out, "gs_source_lag_records", "Records that the table does not cover yet.",
                        lag, "lag");
    append_by_partition(out, "gs_source_gap", "Set where unread records have been lost.", lag,
                        "gap");
    append_by_partition(out, "gs_exchange_lag_messages", "Batches that wait in the exchange topic.",
                        json_object_get(report, "exchange_lag"), "lag");
    if (json_object_get(report, "exchange_records"))
        gs_metric_append(out, "gs_exchange_lag_records", "Records in those batches.",
                         (double)gs_json_int(report, "exchange_records"));
    append_by_kind(out, "gs_table_rejects_total", "Records that any worker has rejected.",
                   json_object_get(report, "rejects"), json_object_get(report, "mended"));
    append_by_kind(out, "gs_table_rejects_mended_total", "Those that a retry has taken away.",
                   json_object_get(report, "mended"), NULL);
    append_by_kind(out, "gs_table_skipped_total", "Records that any worker has only counted.",
                   json_object_get(report, "skipped"), NULL);
    append_trouble(out, report, self->tables->table_context.settings);
    if (busiest)
        gs_metric_append(out, "gs_plan_busiest_ratio",
                         "The busiest partition's load over the mean.", json_number_value(busiest));
    json_decref(report);
}

static gs_status open_reporter(const gs_settings *settings, void *base, void **context,
                               gs_error *err)
{
    (void)err;
    if (settings->table.location) {
        reporter *self = *context = gs_alloc(1, sizeof *self);
        *self = (reporter){base, .lock = PTHREAD_MUTEX_INITIALIZER};
    }
    return GS_OK;
}

static void close_reporter(void *context)
{
    reporter *self = context;
    json_decref(self->report);
    json_decref(self->last_commit_time);
    free(self);
}

const gs_service gs_pipeline_service = {
    .routes = (const gs_route[]){{"GET", "/api/pipeline", GS_READ, get_pipeline}, {0}},
    .base = &gs_tables_service,
    .open = open_reporter,
    .close = close_reporter,
    .append_metrics = append_metrics,
};
