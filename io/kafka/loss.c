#include "io/kafka/loss.h"

#include <string.h>

enum {
    FETCH_TIMEOUT_MS = 5000
};

/* librdkafka gives a program the broker's answer in the error's text alone. */
bool gs_kafka_is_truncation(const rd_kafka_message_t *error, int64_t *diverges_at)
{
    static const char before_offset[] = "broker end offset is ";
    const char *found = error->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET
                            ? strstr(rd_kafka_message_errstr(error), before_offset)
                            : NULL;
    if (found)
        *diverges_at = strtoll(found + strlen(before_offset), NULL, 10);
    return found;
}

bool gs_kafka_is_damage(const rd_kafka_message_t *error)
{
    return error->err == RD_KAFKA_RESP_ERR__BAD_MSG ||
           error->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION;
}

/* Whether a fetch from `offset` gets the damaged batch that begins at `first`. */
static gs_status lies_in_batch(rd_kafka_topic_t *topic, int32_t partition, int64_t first,
                               int64_t offset, bool *out, gs_error *err)
{
    rd_kafka_consume_start(topic, partition, offset);
    rd_kafka_message_t *message = rd_kafka_consume(topic, partition, FETCH_TIMEOUT_MS);
    rd_kafka_consume_stop(topic, partition);
    if (!message)
        return gs_fail(err, GS_UNAVAILABLE, "Kafka topic \"%s\": no broker answers",
                       rd_kafka_topic_name(topic));
    *out = gs_kafka_is_damage(message) && message->offset == first;
    rd_kafka_message_destroy(message);
    return GS_OK;
}

/* The batch's own count of its records is among the bytes that cannot be trusted. The broker sends
 * the batch for each offset in it, however, so a binary search finds the last. */
static gs_status search(rd_kafka_topic_t *topic, int32_t partition, int64_t first, int64_t end,
                        int64_t *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (*out = first; status == GS_OK && *out < end;) {
        int64_t offset = *out + GS_MIN(*out - first, (end - *out) / 2);
        bool is_inside = false;
        status = lies_in_batch(topic, partition, first, offset, &is_inside, err);
        if (is_inside)
            *out = offset + 1;
        else
            end = offset;
    }
    return status;
}

gs_status gs_kafka_damage_end(const gs_kafka_options *options, const char *topic, int32_t partition,
                              int64_t first, int64_t end, int64_t *out, gs_error *err)
{
    static const gs_kafka_property one_batch[] = {{"max.partition.fetch.bytes", "1"},
                                                  {"fetch.min.bytes", "1"},
                                                  {"fetch.wait.max.ms", "10"},
                                                  {"queued.min.messages", "1"},
                                                  {0}};
    gs_kafka_options probing = gs_kafka_options_with(options, one_batch);
    rd_kafka_t *client;
    gs_status status = gs_kafka_connect(&probing, &client, err);
    free(probing.properties.items);
    if (status != GS_OK)
        return status;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client, topic, NULL);
    status = search(handle, partition, first, end, out, err);
    rd_kafka_topic_destroy(handle);
    gs_kafka_close(client);
    return status;
}
