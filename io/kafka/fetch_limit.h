/* Keeps what a consumer's fetch holds after decompression near 16 MB.
 *
 * librdkafka limits a fetch by its compressed size and decompresses it whole, so a megabyte of
 * repetitive messages becomes gigabytes. A fixed limit that is safe for those would throttle all
 * others. So the limit starts small, and follows the compression ratio of what has arrived. */
#pragma once
#include "io/kafka/kafka.h"

typedef struct gs_fetch_limit gs_fetch_limit;

/* The limit lasts as long as `conf`, or the client that is made from it. NULL if `options` set
 * fetch.max.bytes themselves. */
gs_fetch_limit *gs_fetch_limit_attach(const gs_kafka_options *options, rd_kafka_conf_t *conf);

/* Tells `limit`, which may be NULL, that `count` messages of `bytes` were taken from `queue`. */
void gs_fetch_limit_observe(gs_fetch_limit *limit, rd_kafka_queue_t *queue, size_t count,
                            size_t bytes);
