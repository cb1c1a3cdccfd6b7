#include "pipeline/exchange/receiver.h"

#include "core/clock.h"
#include "core/log.h"
#include "enrich/partition/plan.h"
#include "ingest/source/kafka/source.h"
#include "io/kafka/admin.h"
#include "io/kafka/kafka.h"
#include "pipeline/exchange/message.h"

#include <inttypes.h>

enum {
    MESSAGES_PER_READ = 8,
    CONGESTED_MESSAGES = 4096,
    TRIM_EVERY_MS = 60 * 1000,
};

typedef struct {
    gs_source base;
    gs_exchange *exchange;
    gs_strings topics;
    gs_source *kafka;
    bool knows_its_end;
    int64_t next_trim_ms;
} receiver;

static void take_events(gs_exchange_label label, gs_batch *rows, gs_stream_batch *batch)
{
    memset(gs_buffer_extend(&batch->partition_ids, rows->rows), label.partition_id, rows->rows);
    gs_reference_version_ranges_add_rows(&batch->version_ranges, label.reference_version, rows);
    *gs_list_add(&batch->source.decoded.events) = gs_batch_move(rows);
}

static void take_skipped(const gs_batch *row, gs_skip_counts *skipped)
{
    for (size_t kind = 0; kind < GS_MIN(row->columns.count, GS_SKIP_KINDS); kind++)
        skipped->of_kind[kind] += gs_column_values(&row->columns.items[kind], int64_t)[0];
}

gs_status gs_receiver_unpack(gs_stream_batch *batch, gs_error *err)
{
    gs_batch *rejects = &batch->source.decoded.rejects;
    for (size_t i = 0; i < batch->source.messages.count; i++) {
        const gs_message *message = &batch->source.messages.items[i];
        gs_exchange_label label;
        gs_batch rows;
        gs_status status = gs_exchange_unpack(message->value, &label, &rows, err);
        if (status == GS_BAD_INPUT)
            gs_rejects_add(rejects, message->origin, message->value, err->message);
        else if (status != GS_OK)
            return gs_fail_in(err, status, "%s[%" PRId32 "] offset %" PRId64,
                              message->origin.source, message->origin.partition,
                              message->origin.offset);
        else if (label.content == GS_EXCHANGE_REJECTS)
            gs_rejects_take(rejects, &rows);
        else if (label.content == GS_EXCHANGE_SKIPPED)
            take_skipped(&rows, &batch->source.decoded.skipped);
        else
            take_events(label, &rows, batch);
        gs_batch_free(&rows);
    }
    gs_source_batch_release_messages(&batch->source);
    return GS_OK;
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    const receiver *source = (receiver *)base;
    gs_status status = gs_exchange_check_topic(source->exchange, source->exchange->rows, err);
    return status == GS_OK ? source->kafka->seek(source->kafka, checkpoint, err) : status;
}

static gs_status find_end(receiver *source, gs_error *err)
{
    int64_t ends[GS_MAX_PARTITIONS];
    gs_status status = gs_exchange_ends(source->exchange, source->exchange->rows, ends, err);
    for (int32_t i = 0; status == GS_OK && i < source->exchange->partitions; i++)
        gs_kafka_source_set_end(source->kafka, i, ends[i]);
    source->knows_its_end = status == GS_OK;
    return status;
}

static gs_status read_rows(gs_source *base, gs_source_batch *out, gs_error *err)
{
    receiver *source = (receiver *)base;
    gs_status status =
        source->exchange->has_sent_all && !source->knows_its_end ? find_end(source, err) : GS_OK;
    if (status == GS_OK)
        status = source->kafka->read(source->kafka, out, err);
    if (out->state == GS_SOURCE_CAUGHT_UP && !source->knows_its_end)
        out->state = GS_SOURCE_READING;
    source->exchange->is_congested = out->backlog > CONGESTED_MESSAGES;
    return status;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    gs_source *kafka = ((receiver *)base)->kafka;
    return kafka->is_finished(kafka, checkpoint);
}

static void pause_source(gs_source *base)
{
    receiver *source = (receiver *)base;
    source->exchange->is_congested = true;
    source->kafka->pause(source->kafka);
}

static gs_status verify_topic_id(gs_source *base, const gs_source_progress *progress, gs_error *err)
{
    gs_source *kafka = ((receiver *)base)->kafka;
    return kafka->verify_topic_id(kafka, progress, err);
}

/* Retention by age could delete rows that the table has not got, so the topic has none. */
static gs_status trim(const receiver *source, const gs_source_progress *committed, gs_error *err)
{
    const gs_exchange *exchange = source->exchange;
    int64_t kept[GS_MAX_PARTITIONS];
    int64_t kept_from_ms = gs_now_us() / 1000 - exchange->settings->exchange.keep_ms;
    gs_status status =
        gs_kafka_offsets_at(exchange->admin, exchange->rows.name, exchange->partitions,
                            GS_MAX(kept_from_ms, 0), kept, err);
    if (status != GS_OK)
        return status;
    rd_kafka_topic_partition_list_t *offsets = gs_kafka_source_offsets(source->kafka, committed);
    for (rd_kafka_topic_partition_t *at = offsets->elems; at < offsets->elems + offsets->cnt; at++)
        at->offset =
            at->partition < exchange->partitions ? GS_MIN(at->offset, kept[at->partition]) : 0;
    status = gs_kafka_trim(exchange->admin, offsets, err);
    rd_kafka_topic_partition_list_destroy(offsets);
    return status;
}

static void committed(gs_source *base, const gs_source_progress *progress)
{
    receiver *source = (receiver *)base;
    source->kafka->committed(source->kafka, progress);
    if (gs_monotonic_ms() < source->next_trim_ms)
        return;
    gs_error err;
    if (trim(source, progress, &err) != GS_OK)
        gs_log(GS_LOG_WARNING, "the exchange is growing: %s", err.message);
    source->next_trim_ms =
        gs_monotonic_ms() + GS_MIN(source->exchange->settings->exchange.keep_ms, TRIM_EVERY_MS);
}

static void close_receiver(gs_source *base)
{
    receiver *source = (receiver *)base;
    if (source->kafka)
        source->kafka->close(source->kafka);
    gs_strings_free(&source->topics);
    free(source);
}

gs_status gs_receiver_open(gs_exchange *exchange, bool skip_gaps, gs_source **out, gs_error *err)
{
    receiver *source = gs_alloc(1, sizeof *source);
    source->base = (gs_source){seek,         read_rows,       is_finished, close_receiver,
                               pause_source, verify_topic_id, committed};
    source->exchange = exchange;
    gs_strings_add(&source->topics, exchange->rows.name);

    const gs_kafka_property invariants[] = {
        {"isolation.level", "read_committed"}, {"group.id", exchange->rows.name}, {0}};
    gs_kafka_options client = gs_kafka_options_with(&exchange->settings->source.kafka, invariants);
    gs_kafka_source_options options = {
        .kafka = &client,
        .group.name = source->topics.items[0],
        .topics = &source->topics,
        .flags.skip_gaps = skip_gaps,
        .messages_per_read = MESSAGES_PER_READ,
    };
    gs_status status = gs_kafka_source_open(&options, &source->kafka, err);
    free(client.properties.items);
    if (status != GS_OK)
        close_receiver(&source->base);
    *out = status == GS_OK ? &source->base : NULL;
    return status;
}
