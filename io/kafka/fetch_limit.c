#include "io/kafka/kafka.h"

#include <stdatomic.h>
#include <stdio.h>

#define NAME "fetch-limit"

enum {
    FETCH_API_KEY = 1,
    TARGET_BYTES = 16 << 20,

    /* Of compressed bytes. A broker sends one whole batch however small the limit is. */
    SMALLEST_LIMIT = 4 << 10,
    LARGEST_LIMIT = 16 << 20,

    /* The first fetch of messages that compress better than those before is too large, so the limit
     * is also no more than it takes to get this much a microsecond, given the round trip. */
    WANTED_BYTES_PER_US = 200,
    AMPLE_LIMIT = 512 << 10,
};

struct gs_fetch_limit {
    rd_kafka_t *client;
    _Atomic int64_t limit_bytes, shortest_rtt_us;

    /* Since the limit was last revised. */
    _Atomic int64_t fetched_bytes;
    atomic_int full_fetches;
    int64_t taken_bytes, queued_bytes_before;
};

/* librdkafka has no call to change a running client, but reads this number anew for each request,
 * and stores it as a plain int. */
static void set_limit(gs_fetch_limit *limit, int64_t bytes)
{
    char text[24];
    snprintf(text, sizeof text, "%d", (int)bytes);
    limit->limit_bytes = bytes;
    rd_kafka_conf_set((rd_kafka_conf_t *)rd_kafka_conf(limit->client), "fetch.max.bytes", text,
                      NULL, 0);
}

static rd_kafka_resp_err_t count_response(rd_kafka_t *client, int socket, const char *broker_name,
                                          int32_t broker, int16_t api_key, int16_t api_version,
                                          int32_t correlation_id, size_t size, int64_t rtt_us,
                                          rd_kafka_resp_err_t code, void *context)
{
    (void)client, (void)socket, (void)broker_name, (void)broker, (void)api_version,
        (void)correlation_id, (void)code;
    gs_fetch_limit *limit = context;
    if (api_key != FETCH_API_KEY)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    limit->fetched_bytes += (int64_t)size;
    if ((int64_t)size >= limit->limit_bytes / 2) {
        limit->shortest_rtt_us = GS_MIN(limit->shortest_rtt_us, rtt_us);
        limit->full_fetches++;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t begin(rd_kafka_t *client, const rd_kafka_conf_t *conf, void *context,
                                 char *reason, /* NOLINT(readability-non-const-parameter) */
                                 size_t reason_size)
{
    (void)conf, (void)reason, (void)reason_size;
    gs_fetch_limit *limit = context;
    limit->client = client;
    limit->shortest_rtt_us = LARGEST_LIMIT / WANTED_BYTES_PER_US;
    set_limit(limit, SMALLEST_LIMIT);
    return rd_kafka_interceptor_add_on_response_received(client, NAME, count_response, limit);
}

gs_fetch_limit *gs_fetch_limit_attach(const gs_kafka_options *options, rd_kafka_conf_t *conf)
{
    if (gs_kafka_property_value(options, "fetch.max.bytes"))
        return NULL;
    gs_fetch_limit *limit = gs_kafka_alloc_with(conf, NAME, sizeof *limit);
    rd_kafka_conf_interceptor_add_on_new(conf, NAME, begin, limit);
    return limit;
}

void gs_fetch_limit_observe(gs_fetch_limit *limit, rd_kafka_queue_t *queue, size_t count,
                            size_t bytes)
{
    if (!limit || count == 0)
        return;
    /* The queue tells only its length, so its messages are taken to be like these. */
    int64_t queued_bytes = (int64_t)(rd_kafka_queue_length(queue) * bytes / count);
    limit->taken_bytes += (int64_t)bytes;
    int64_t decompressed_bytes = limit->taken_bytes + queued_bytes - limit->queued_bytes_before;

    /* Two, since the last response may not have been decompressed yet. */
    bool may_grow = limit->full_fetches >= 2;
    if (!may_grow && decompressed_bytes < INT64_C(4) * TARGET_BYTES)
        return;
    int64_t fitting_bytes =
        TARGET_BYTES * atomic_exchange(&limit->fetched_bytes, 0) / GS_MAX(decompressed_bytes, 1);
    int64_t useful_bytes = GS_MAX(limit->shortest_rtt_us * WANTED_BYTES_PER_US, AMPLE_LIMIT),
            most_bytes = GS_MIN(limit->limit_bytes * (may_grow ? 4 : 1), useful_bytes);
    set_limit(limit, GS_MAX(GS_MIN(fitting_bytes, most_bytes), SMALLEST_LIMIT));
    limit->full_fetches = 0;
    limit->taken_bytes = 0;
    limit->queued_bytes_before = queued_bytes;
}
