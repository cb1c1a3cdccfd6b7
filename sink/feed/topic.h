/* The feed's producer, kept within the size of message that its topic allows, which may change. */
#pragma once
#include "pipeline/config/settings.h"

typedef struct gs_feed_topic gs_feed_topic;

/* Borrows `settings`. Does not contact the brokers. */
gs_status gs_feed_topic_open(const gs_topic_settings *settings, gs_feed_topic **out, gs_error *err);
void gs_feed_topic_close(gs_feed_topic *topic);

/* These two are for one thread at a time. */

/* The most bytes that a key and a value may have together. Call it before a batch of messages, and
 * again for one that is too large: if that is `wanted`, the brokers may be asked anew. */
gs_status gs_feed_topic_room(gs_feed_topic *topic, size_t wanted, size_t *out, gs_error *err);
gs_status gs_feed_topic_send(gs_feed_topic *topic, gs_bytes key, gs_bytes value, gs_error *err);

/* As gs_feed_flush. */
gs_status gs_feed_topic_flush(gs_feed_topic *topic, gs_error *err);
