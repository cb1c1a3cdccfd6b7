#include "pipeline/exchange/waiting.h"

#include "core/clock.h"
#include "enrich/partition/plan.h"
#include "io/kafka/reader.h"
#include "pipeline/exchange/message.h"

enum {
    MOST_BYTES = 32 << 20,
    LONGEST_MS = 3000,
};

typedef struct {
    const int64_t *end;
    int64_t next[GS_MAX_PARTITIONS];
    int64_t offsets_left, records;
    size_t bytes;
} tally;

static int64_t records_in(gs_bytes message)
{
    gs_exchange_label label;
    gs_batch rows;
    bool is_ours = gs_exchange_unpack(message, &label, &rows, &(gs_error){0}) == GS_OK;
    int64_t records = is_ours && label.content != GS_EXCHANGE_SKIPPED ? (int64_t)rows.rows : 0;
    gs_batch_free(&rows);
    return records;
}

/* Markers of transactions take offsets too, and the end of a partition comes as an error. */
static void count(tally *sum, const rd_kafka_message_t *message)
{
    int64_t *next = &sum->next[message->partition], end = sum->end[message->partition];
    if (*next >= end)
        return;
    int64_t reached = message->err ? end : GS_MIN(message->offset + 1, end);
    sum->offsets_left -= reached - *next;
    *next = reached;
    if (!message->err && message->offset < end)
        sum->records += records_in((gs_bytes){message->payload, message->len});
    sum->bytes += message->len;
}

static gs_status read_some(const gs_exchange *exchange, tally *sum, gs_error *err)
{
    const gs_kafka_property invariants[] = {{"isolation.level", "read_committed"}, {0}};
    gs_kafka_options client = gs_kafka_options_with(&exchange->settings->source.kafka, invariants);
    gs_kafka_reader *reader = NULL;
    gs_status status = gs_kafka_reader_open(&client, exchange->rows.name, &reader, err);
    if (status == GS_OK)
        status = gs_kafka_reader_start(reader, sum->next, exchange->partitions, err);
    for (int64_t deadline_ms = gs_monotonic_ms() + LONGEST_MS;
         status == GS_OK && sum->offsets_left > 0 && sum->bytes < MOST_BYTES &&
         gs_monotonic_ms() < deadline_ms;) {
        gs_kafka_messages burst = {0};
        status = gs_kafka_reader_take(reader, &burst, err);
        for (size_t i = 0; status == GS_OK && i < burst.count; i++)
            count(sum, burst.items[i]);
        gs_kafka_messages_free(&burst);
    }
    gs_kafka_reader_close(reader);
    free(client.properties.items);
    return status;
}

gs_status gs_exchange_count_waiting(const gs_exchange *exchange, const int64_t *next,
                                    const int64_t *end, gs_exchange_waiting *out, gs_error *err)
{
    tally sum = {.end = end};
    for (int32_t i = 0; i < exchange->partitions; i++) {
        sum.next[i] = next[i];
        sum.offsets_left += end[i] - next[i];
    }
    int64_t offsets = sum.offsets_left;
    gs_status status = offsets > 0 ? read_some(exchange, &sum, err) : GS_OK;
    double scale =
        sum.offsets_left < offsets ? (double)offsets / (double)(offsets - sum.offsets_left) : 1;
    *out = (gs_exchange_waiting){(int64_t)((double)sum.records * scale), sum.offsets_left > 0};
    return status;
}
