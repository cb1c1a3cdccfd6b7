#include "io/kafka/reader.h"

#include "core/clock.h"

enum {
    WAIT_MS = 100,
    SEEK_TIMEOUT_MS = 3000,
    /* A burst is over after this much silence. */
    QUIET_MS = 30,
    LONGEST_BURST_MS = 250,
    LARGEST_BURST_BYTES = 16 << 20,
};

struct gs_kafka_reader {
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    gs_fetch_limit *fetch_limit;
    int32_t started_partitions;
};

void gs_kafka_messages_free(gs_kafka_messages *messages)
{
    gs_list_free_pointers(messages, rd_kafka_message_destroy);
}

gs_status gs_kafka_reader_open(const gs_kafka_options *options, const char *topic,
                               gs_kafka_reader **out, gs_error *err)
{
    static const gs_kafka_property defaults[] = {
        {"queued.max.messages.kbytes", "16384"}, {"fetch.wait.max.ms", "100"}, {0}};
    gs_kafka_reader *reader = gs_alloc(1, sizeof *reader);
    rd_kafka_conf_t *conf;
    gs_status status = gs_kafka_configure(options, RD_KAFKA_CONSUMER, defaults, &conf, err);
    if (status == GS_OK) {
        reader->fetch_limit = gs_fetch_limit_attach(options, conf);
        status = gs_kafka_start(RD_KAFKA_CONSUMER, conf, &reader->client, err);
    }
    if (status == GS_OK)
        reader->topic = rd_kafka_topic_new(reader->client, topic, NULL);
    if (status == GS_OK && !reader->topic)
        status = gs_fail(err, GS_BAD_CONFIG, "\"%s\" cannot be the name of a Kafka topic", topic);
    return gs_hand_over(status, reader, gs_kafka_reader_close, out);
}

static void stop(gs_kafka_reader *reader)
{
    while (reader->started_partitions > 0)
        rd_kafka_consume_stop(reader->topic, --reader->started_partitions);
    if (reader->queue)
        rd_kafka_queue_destroy(reader->queue);
    reader->queue = NULL;
}

void gs_kafka_reader_close(gs_kafka_reader *reader)
{
    if (!reader)
        return;
    stop(reader);
    if (reader->topic)
        rd_kafka_topic_destroy(reader->topic);
    gs_kafka_close(reader->client);
    free(reader);
}

rd_kafka_t *gs_kafka_reader_client(const gs_kafka_reader *reader)
{
    rd_kafka_poll(reader->client, 0);
    return reader->client;
}

static gs_status fail_to_read(const gs_kafka_reader *reader, rd_kafka_resp_err_t code,
                              gs_error *err)
{
    return gs_fail(err, gs_kafka_status(code), "cannot read Kafka topic \"%s\": %s",
                   rd_kafka_topic_name(reader->topic), rd_kafka_err2str(code));
}

gs_status gs_kafka_reader_start(gs_kafka_reader *reader, const int64_t *offsets, int32_t partitions,
                                gs_error *err)
{
    stop(reader);
    reader->queue = rd_kafka_queue_new(reader->client);
    for (int32_t i = 0; i < partitions; i++, reader->started_partitions++)
        if (rd_kafka_consume_start_queue(reader->topic, i, offsets[i], reader->queue) != 0)
            return fail_to_read(reader, rd_kafka_last_error(), err);
    return GS_OK;
}

/* Only a seek takes an epoch. It drops what was fetched since the start. */
gs_status gs_kafka_reader_verify(gs_kafka_reader *reader, int32_t partition, int64_t offset,
                                 int32_t leader_epoch, gs_error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *sought =
        rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(reader->topic), partition);
    sought->offset = offset;
    rd_kafka_topic_partition_set_leader_epoch(sought, leader_epoch);
    rd_kafka_error_t *error = rd_kafka_seek_partitions(reader->client, list, SEEK_TIMEOUT_MS);
    rd_kafka_resp_err_t code = error ? rd_kafka_error_code(error) : sought->err;
    rd_kafka_error_destroy(error);
    rd_kafka_topic_partition_list_destroy(list);
    return code ? fail_to_read(reader, code, err) : GS_OK;
}

gs_status gs_kafka_reader_take(gs_kafka_reader *reader, gs_kafka_messages *out, gs_error *err)
{
    size_t size = 0, count_before = out->count;
    rd_kafka_message_t *message = rd_kafka_consume_queue(reader->queue, WAIT_MS);
    int64_t deadline_ms = gs_monotonic_ms() + LONGEST_BURST_MS;
    for (; message; message = rd_kafka_consume_queue(reader->queue, QUIET_MS)) {
        *gs_list_add(out) = message;
        if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            return fail_to_read(reader, message->err, err);
        size += gs_kafka_message_size(message);
        if (size >= LARGEST_BURST_BYTES || gs_monotonic_ms() >= deadline_ms)
            break;
    }
    gs_fetch_limit_observe(reader->fetch_limit, reader->queue, out->count - count_before, size);
    return GS_OK;
}
