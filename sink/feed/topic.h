/* The feed's producer, kept within its topic's max.message.bytes, which may change. */
#pragma once
#include "io/kafka/producer.h"
#include "sink/feed/options.h"

typedef struct gs_feed_topic gs_feed_topic;

/* Borrows `options`. Does not contact the brokers. */
gs_status gs_feed_topic_open(const gs_feed_options *options, gs_feed_topic **out, gs_error *err);
void gs_feed_topic_close(gs_feed_topic *topic);

/* These two are for one thread at a time. */

/* The most bytes that a key, a value and a header may have together. Call it before a batch of
 * messages, and again with `wanted` set to the size of one that does not fit, in case the limit has
 * grown. */
gs_status gs_feed_topic_room(gs_feed_topic *topic, size_t wanted, size_t *out, gs_error *err);
gs_status gs_feed_topic_send(gs_feed_topic *topic, const gs_kafka_record *records, size_t count,
                             gs_error *err);

/* As gs_feed_flush. */
gs_status gs_feed_topic_flush(gs_feed_topic *topic, gs_error *err);
