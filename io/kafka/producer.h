/* Sends messages in order, once each. An outage holds up the sender and loses nothing. */
#pragma once
#include "core/buffer.h"
#include "io/kafka/kafka.h"

enum {
    GS_KAFKA_USUAL_LIMIT_BYTES = 1048588, /* a broker's default for max.message.bytes */
    GS_KAFKA_FRAMING_BYTES = 128,         /* at most, of a batch and its one record */
    GS_LARGEST_PRODUCED_BYTES = 32 << 20, /* half of a producer's queue */
};

/* A topic's max.message.bytes, which bounds a whole batch with its framing. Waits out an outage.
 * Gives Kafka's default if the brokers will not say. */
gs_status gs_kafka_message_limit(rd_kafka_t *client, const char *topic, int64_t *out_bytes,
                                 gs_error *err);

typedef struct gs_kafka_producer gs_kafka_producer;

/* A producer for one topic. Its calls are safe on any thread. */
gs_status gs_kafka_producer_open(const gs_kafka_options *options, const char *topic,
                                 gs_kafka_producer **out, gs_error *err);

/* The same for a topic with that limit, which may be above or below librdkafka's default. */
gs_status gs_kafka_producer_open_sized(const gs_kafka_options *options, const char *topic,
                                       int64_t limit_bytes, gs_kafka_producer **out, gs_error *err);

rd_kafka_t *gs_kafka_producer_client(const gs_kafka_producer *producer);

/* Drops what has not been flushed. */
void gs_kafka_producer_close(gs_kafka_producer *producer);

/* Copies both. A key whose `data` is NULL leaves the choice of partition free. */
gs_status gs_kafka_producer_send(gs_kafka_producer *producer, gs_bytes key, gs_bytes value,
                                 gs_error *err);

/* Copies them. Each partition gets its records in their order. A failure leaves any of them unsent.
 */
gs_status gs_kafka_producer_send_all(gs_kafka_producer *producer, const gs_kafka_record *records,
                                     size_t count, gs_error *err);

/* Returns once the brokers hold everything that was sent before the call. GS_BAD_INPUT, from then
 * on, if they refused some for its size. */
gs_status gs_kafka_producer_flush(gs_kafka_producer *producer, gs_error *err);
