#include "serve/operations/status_report.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "core/json.h"
#include "enrich/partition/plan.h"
#include "ingest/source/kafka/topic_extent.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "ingest/source/kafka/topic_start.h"
#include "pipeline/exchange/state.h"
#include "pipeline/exchange/waiting.h"
#include "sink/upkeep/staleness.h"
#include "table/rejects/counts.h"

static json_t *describe_table(const gs_table *table)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    return json_pack("{ss ss* sI sI sI}", "location", gs_table_location(table), "name",
                     gs_table_name_of(table).text, "rows",
                     gs_snapshot_count(snapshot, "total-records"), "files",
                     gs_snapshot_count(snapshot, "total-data-files"), "bytes",
                     gs_snapshot_count(snapshot, "total-files-size"));
}

/* The last commit of ingestion, not of compaction or replay. */
static json_t *describe_last_commit(const gs_table *table)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    while (snapshot && !gs_snapshot_summary(snapshot, GS_CHECKPOINT_KEY))
        snapshot = gs_table_parent_snapshot(table, snapshot);
    if (!snapshot)
        return NULL;
    int64_t time_us = gs_snapshot_time_us(snapshot), age_us = gs_now_us() - time_us;
    return json_pack("{ss sf sI}", "time", gs_timestamp_format(time_us).text, "age_seconds",
                     (double)GS_MAX(age_us, 0) / GS_SECOND_US, "rows",
                     gs_snapshot_count(snapshot, "added-records"));
}

static json_t *describe_lag(const gs_topic_extent *extent, int32_t partition,
                            const gs_checkpoint *checkpoint)
{
    gs_error gap;
    gs_source_offset next, stored = gs_topic_next_position(checkpoint, extent->name, partition);
    if (gs_topic_extent_resume(extent, partition, stored, false, &next, &gap) != GS_OK)
        return json_pack("{ss si ss}", "topic", extent->name, "partition", partition, "gap",
                         gap.message);
    return json_pack("{ss si sI sI}", "topic", extent->name, "partition", partition, "offset",
                     (json_int_t)next.offset, "lag",
                     (json_int_t)GS_MAX(extent->end[partition] - next.offset, 0));
}

static gs_status add_lags(rd_kafka_t *client, const char *topic, gs_kafka_start_point start,
                          const gs_checkpoint *checkpoint, json_t *lags, gs_error *err)
{
    gs_topic_extent extent;
    gs_status status = gs_topic_extent_ask(client, topic, start, &extent, err);
    for (int32_t i = 0; status == GS_OK && i < extent.topic.partitions; i++)
        json_array_append_new(lags, describe_lag(&extent, i, checkpoint));
    gs_topic_extent_free(&extent);
    return status;
}

static json_t *new_array(json_t *report, const char *key)
{
    json_object_set_new(report, key, json_array());
    return json_object_get(report, key);
}

static gs_status add_waiting_records(const gs_exchange *exchange, const json_t *lags,
                                     json_t *report, gs_error *err)
{
    int64_t next[GS_MAX_PARTITIONS] = {0}, end[GS_MAX_PARTITIONS] = {0};
    for (size_t i = 0; i < GS_MIN(json_array_size(lags), GS_MAX_PARTITIONS); i++) {
        if (json_object_get(json_array_get(lags, i), "gap"))
            return GS_OK;
        next[i] = gs_json_int(json_array_get(lags, i), "offset");
        end[i] = next[i] + gs_json_int(json_array_get(lags, i), "lag");
    }
    gs_exchange_waiting waiting;
    gs_status status = gs_exchange_count_waiting(exchange, next, end, &waiting, err);
    if (status == GS_OK)
        json_object_update_new(report,
                               json_pack("{sI sb}", "exchange_records", (json_int_t)waiting.records,
                                         "exchange_records_estimated", waiting.is_estimate));
    return status;
}

/* Also moves the source's positions in `checkpoint` on to how far the exchange has read. */
static gs_status report_exchange(const gs_exchange *exchange, gs_checkpoint *checkpoint,
                                 json_t *report, gs_error *err)
{
    gs_exchange_state *state = gs_exchange_state_new(exchange);
    gs_status status = gs_exchange_state_catch_up(state, err);
    if (status == GS_OK)
        status = gs_exchange_state_apply(state, checkpoint, err);
    json_object_set_new(report, "plan", gs_exchange_state_take_plan(state));
    gs_exchange_state_free(state);
    if (status != GS_OK)
        return status;
    json_t *lags = new_array(report, "exchange_lag");
    status = add_lags(exchange->admin, exchange->rows.name, (gs_kafka_start_point){0}, checkpoint,
                      lags, err);
    return status == GS_OK ? add_waiting_records(exchange, lags, report, err) : status;
}

/* What the table has yet to read of a topic. One that was created again is not the table's. */
static int64_t count_unread(const gs_topic_extent *extent, const gs_checkpoint *checkpoint)
{
    int64_t unread = 0;
    for (int32_t i = 0; i < extent->topic.partitions; i++) {
        gs_source_offset stored = gs_topic_next_position(checkpoint, extent->name, i);
        if (*stored.id && strcmp(stored.id, extent->topic.id) != 0)
            return 0;
        unread += GS_MAX(extent->end[i] - GS_MAX(stored.offset, extent->first[i]), 0);
    }
    return unread;
}

/* NULL if nothing of it is left to read. */
static json_t *describe_removed_topic(rd_kafka_t *client, const char *topic,
                                      const gs_checkpoint *checkpoint)
{
    gs_error err;
    gs_topic_extent extent;
    gs_status status = gs_topic_extent_ask(client, topic, (gs_kafka_start_point){0}, &extent, &err);
    json_int_t unread = status == GS_OK ? count_unread(&extent, checkpoint) : 0;
    gs_topic_extent_free(&extent);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return json_pack("{ss ss}", "topic", topic, "error", err.message);
    return unread > 0 ? json_pack("{ss sI}", "topic", topic, "unread", unread) : NULL;
}

static bool is_being_read(const char *name, const gs_source_options *source,
                          const gs_exchange *exchange)
{
    return gs_source_takes_topic(source, name) ||
           (exchange && strcmp(name, exchange->rows.name) == 0);
}

static void add_removed_topics(rd_kafka_t *client, const gs_source_options *source,
                               const gs_exchange *exchange, const gs_checkpoint *checkpoint,
                               json_t *topics)
{
    gs_strings names = gs_checkpoint_sources(checkpoint);
    for (size_t i = 0; i < names.count; i++) {
        /* The positions in files and in an Iceberg table have their names in brackets. */
        bool is_topic = *names.items[i] != '(';
        if (is_topic && !is_being_read(names.items[i], source, exchange))
            json_array_append_new(topics,
                                  describe_removed_topic(client, names.items[i], checkpoint));
    }
    gs_strings_free(&names);
}

static gs_status report_source(const gs_source_options *source, const gs_exchange *exchange,
                               const gs_checkpoint *checkpoint, json_t *report, gs_error *err)
{
    rd_kafka_t *client;
    json_t *lags = new_array(report, "lag");
    gs_status status = gs_kafka_connect(&source->kafka, &client, err);
    gs_strings topics = {0};
    if (status == GS_OK)
        status = gs_topics_find(source, client, &topics, err);
    for (size_t i = 0; status == GS_OK && i < topics.count; i++)
        status = add_lags(client, topics.items[i], source->start, checkpoint, lags, err);
    gs_strings_free(&topics);
    if (status == GS_OK)
        add_removed_topics(client, source, exchange, checkpoint,
                           new_array(report, "removed_topics"));
    gs_kafka_close(client);
    return status;
}

static void report_kafka(const gs_source_options *source, const gs_exchange *exchange,
                         gs_checkpoint *checkpoint, json_t *report)
{
    gs_error err;
    gs_status status = exchange ? report_exchange(exchange, checkpoint, report, &err) : GS_OK;
    if (status == GS_OK)
        status = report_source(source, exchange, checkpoint, report, &err);
    if (status == GS_OK)
        return;
    /* The lags of some partitions would pass for the whole. */
    json_object_del(report, "lag");
    if (status == GS_UNAVAILABLE)
        gs_error_set(&err, "Kafka cannot be reached at %s", source->kafka.brokers);
    gs_json_set_text(report, "kafka_error", err.message);
}

/* Adds none if they cannot be read, as by a user who has no access to an older table's rejects. */
static void add_counts(json_t *report, const gs_table *table)
{
    gs_reject_counts counts;
    if (gs_reject_counts_read(table, &counts, &(gs_error){0}) != GS_OK)
        return;
    json_t *rejects = json_object(), *mended = json_object(), *skipped = json_object();
    for (gs_reject_kind kind = 0; kind < GS_REJECT_KINDS; kind++) {
        gs_json_set_int(rejects, gs_reject_kind_name(kind),
                        counts.of_kind[kind] - counts.mended[kind]);
        gs_json_set_int(mended, gs_reject_kind_name(kind), counts.mended[kind]);
    }
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        gs_json_set_int(skipped, gs_skip_kind_names[kind], counts.skipped.of_kind[kind]);
    json_object_set_new(report, "rejects", rejects);
    json_object_set_new(report, "mended", mended);
    json_object_set_new(report, "skipped", skipped);
}

json_t *gs_status_describe_outage(const gs_error *cause)
{
    return json_pack("{ss so*}", "cause", gs_outage_name(cause->outage), "message",
                     json_string(cause->message));
}

/* A worker cannot say in the table that it is unable to write there, so we try it ourselves. A user
 * who may only read is refused, which is no outage. An object store has no safe mode to find, and
 * may keep every version of the probe. */
static json_t *probe_for_outage(const gs_table *table)
{
    if (gs_fs_is_object_store(gs_table_location(table)))
        return NULL;
    gs_error err;
    char *folder = gs_format("%s/metadata", gs_table_location(table));
    gs_status status = gs_fs_check_writable(gs_table_fs(table), folder, &err);
    free(folder);
    return status == GS_UNAVAILABLE ? gs_status_describe_outage(&err) : NULL;
}

static json_t *describe_periods(const gs_periods *periods)
{
    json_t *described = json_array();
    for (const gs_period *at = periods->items; at < periods->items + periods->count; at++)
        json_array_append_new(described,
                              json_pack("{ss ss}", "from", gs_timestamp_format(at->from_us).text,
                                        "to", gs_timestamp_format(at->until_us).text));
    return described;
}

static json_t *report_table(const gs_table *table, const gs_exchange *exchange,
                            const gs_periods *stale)
{
    const char *mode = !exchange ? "direct" : exchange->is_draining ? "draining" : "exchange";
    json_t *report = json_pack(
        "{so* so* ss so so* so*}", "table", describe_table(table), "last_commit",
        describe_last_commit(table), "mode", mode, "stale", describe_periods(stale), "plan",
        gs_table_json_property(table, GS_PLAN_PROPERTY), "outage", probe_for_outage(table));
    add_counts(report, table);
    return report;
}

gs_status gs_status_report(gs_table_context *table_context, json_t **out, gs_error *err)
{
    gs_checkpoint *checkpoint = NULL;
    gs_exchange *exchange = NULL;
    gs_periods stale = {0};
    gs_status status = gs_table_refresh(table_context->table, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(table_context->table, &checkpoint, err);
    if (status == GS_OK)
        status = gs_exchange_open(table_context->settings, checkpoint, &exchange, err);
    if (status == GS_OK)
        status = gs_stale_periods(table_context->table, &stale, err);
    *out = status == GS_OK ? report_table(table_context->table, exchange, &stale) : NULL;
    free(stale.items);
    if (status == GS_OK && table_context->settings->source.topics.count > 0)
        report_kafka(&table_context->settings->source, exchange, checkpoint, *out);
    gs_exchange_close(exchange);
    gs_checkpoint_free(checkpoint);
    return status;
}
