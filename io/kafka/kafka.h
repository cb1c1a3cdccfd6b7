/* What every Kafka client of ours shares: its settings, fetch limit, and questions about topics. */
#pragma once
#include "core/buffer.h"

#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdint.h>

/* Other requests wait behind an idle fetch, and each that ends wakes a thread. */
#define GS_FETCH_WAIT_MS "250"

typedef struct {
    const char *name, *value;
} gs_kafka_property;

typedef struct {
    const char *brokers;
    GS_LIST(gs_kafka_property) properties; /* librdkafka's own, passed through */
} gs_kafka_options;

/* `options`, with `invariants` overruling the user's properties. Free the result's items. */
gs_kafka_options gs_kafka_options_with(const gs_kafka_options *options,
                                       const gs_kafka_property *invariants);

/* NULL unless `options` set it. */
const char *gs_kafka_property_value(const gs_kafka_options *options, const char *name);

/* Whether a user may set this property to this value. The message never shows the value. */
gs_status gs_kafka_check_property(gs_kafka_property property, gs_error *err);

/* Settings for a client that loses nothing: our defaults, then `defaults` (which ends with a NULL
 * name, and may be NULL), then the user's. */
gs_status gs_kafka_configure(const gs_kafka_options *options, rd_kafka_type_t type,
                             const gs_kafka_property *defaults, rd_kafka_conf_t **out,
                             gs_error *err);

/* Zeroed memory that lasts as long as `conf`, or the client that is made from it: for what that
 * client's threads use. Each block needs a `name` of its own. */
void *gs_kafka_alloc_with(rd_kafka_conf_t *conf, const char *name, size_t size);

/* Takes `conf` whatever the result. */
gs_status gs_kafka_start(rd_kafka_type_t type, rd_kafka_conf_t *conf, rd_kafka_t **out,
                         gs_error *err);

/* Both of the above, for a consumer outside any group. */
gs_status gs_kafka_connect(const gs_kafka_options *options, rd_kafka_t **out, gs_error *err);

/* Accepts NULL. A member of a group must have left it, or it is dropped when its session ends. */
void gs_kafka_close(rd_kafka_t *client);

/* The status for one of librdkafka's errors: GS_UNAVAILABLE if waiting may cure it. */
gs_status gs_kafka_status(rd_kafka_resp_err_t code);

/* A message to be sent. A key whose `data` is NULL leaves the choice of partition free. */
typedef struct {
    gs_bytes key, value;
    const char *header_name; /* NULL for no header */
    gs_bytes header;
    int64_t time_ms; /* 0 for now */
} gs_kafka_record;

/* Fails with a message that is an error. */
gs_status gs_kafka_fail_with(const rd_kafka_message_t *error, gs_error *err);

/* The header in which newer producers name a message's schema; empty if there is none. */
gs_bytes gs_kafka_schema_id(const rd_kafka_message_t *message);

static inline size_t gs_kafka_message_size(const rd_kafka_message_t *message)
{
    return sizeof *message + message->key_len + message->len;
}

typedef struct {
    char id[32]; /* a topic that is created again gets another */
    int32_t partitions;
} gs_kafka_topic;

/* These ask the brokers once, from any thread; an outage is GS_UNAVAILABLE. */

/* GS_NOT_FOUND if there is no such topic. */
gs_status gs_kafka_describe(rd_kafka_t *client, const char *topic, gs_kafka_topic *out,
                            gs_error *err);

/* Fills `offsets` with each partition's first offset at or after a time, or its end if there is
 * none. `time_ms` may be RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. */
gs_status gs_kafka_offsets_at(rd_kafka_t *client, const char *topic, int32_t partitions,
                              int64_t time_ms, int64_t *offsets, gs_error *err);

/* One call of librdkafka's admin API, which takes `options` and `replies`. */
typedef struct {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *replies;
    rd_kafka_event_t *reply; /* NULL until it has come */
    int timeout_ms;
} gs_kafka_request;

gs_kafka_request gs_kafka_request_begin(rd_kafka_t *client, int timeout_ms);
gs_status gs_kafka_request_await(gs_kafka_request *asked, gs_error *err);
void gs_kafka_request_end(gs_kafka_request *asked);

/* A broker that is shutting down says for a moment that the cluster has no brokers, and librdkafka
 * forgets all that it knew. If the connection closes just then, version 2.14 also calls off its
 * return to the bootstrap servers, and the client never connects again. Gives the client that is
 * made from `conf` those servers again while it reaches no broker. */
void gs_kafka_keep_reconnecting(rd_kafka_conf_t *conf);

/* Keeps what a consumer's fetch holds after decompression near 16 MB.
 *
 * librdkafka limits a fetch by its compressed size and decompresses it whole, so a megabyte of
 * repetitive messages becomes gigabytes. A fixed limit that is safe for those would throttle all
 * others. So the limit starts small, and follows the compression ratio of what has arrived. */
typedef struct gs_fetch_limit gs_fetch_limit;

/* The limit lasts as long as `conf`, or the client that is made from it. NULL if `options` set
 * fetch.max.bytes themselves. */
gs_fetch_limit *gs_fetch_limit_attach(const gs_kafka_options *options, rd_kafka_conf_t *conf);

/* Tells `limit`, which may be NULL, that `count` messages of `bytes` were taken from `queue`. */
void gs_fetch_limit_observe(gs_fetch_limit *limit, rd_kafka_queue_t *queue, size_t count,
                            size_t bytes);
