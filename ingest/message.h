/* A Kafka message, as the decoder and the transform see it. */
#pragma once
#include "ingest/decoded_batch.h"
#include "io/kafka/kafka.h"

/* Borrows what it points to. */
typedef struct {
    gs_origin origin;
    gs_bytes value;     /* `data` is NULL for a tombstone */
    gs_bytes schema_id; /* the header __value_schema_id, where the decoder wants it */

    /* Has the key, the timestamp and the headers. NULL if only the value was kept. */
    const rd_kafka_message_t *polled;
} gs_message;

/* Parsing the headers allocates, so the schema id is read only on request. */
static inline gs_message gs_message_of(const char *topic, const rd_kafka_message_t *polled,
                                       bool wants_schema_id)
{
    return (gs_message){{topic, polled->partition, polled->offset},
                        {polled->payload, polled->len},
                        wants_schema_id ? gs_kafka_schema_id(polled) : (gs_bytes){0},
                        polled};
}

/* Kafka's timestamp. False if the message has none. */
static inline bool gs_message_time_us(const gs_message *message, int64_t *out)
{
    int64_t time_ms = message->polled ? rd_kafka_message_timestamp(message->polled, NULL) : -1;
    return time_ms >= 0 && !__builtin_mul_overflow(time_ms, 1000, out);
}
