#include "sink/feed/topic.h"

#include "core/clock.h"
#include "core/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    ASK_EVERY_MS = 1000
};

struct gs_feed_topic {
    const gs_feed_options *options;
    int64_t described_bytes; /* what the brokers last gave as the limit; 0 before they are asked */
    int64_t limit_bytes;     /* the producer's */
    int64_t asked_ms;

    /* The sending thread holds this to replace the producer, and any thread to flush it. */
    pthread_mutex_t lock;
    gs_kafka_producer *producer;
    atomic_bool was_refused; /* a flush has reported that messages were too large */
    int refusals;            /* since the last flush that succeeded */
};

/* The user's properties may allow less than the topic does. */
static int64_t within_properties(const gs_kafka_options *kafka, int64_t limit_bytes)
{
    for (size_t i = 0; i < kafka->properties.count; i++) {
        gs_kafka_property property = kafka->properties.items[i];
        int64_t value = strtoll(property.value, NULL, 10);
        if (strcmp(property.name, "message.max.bytes") == 0)
            limit_bytes = GS_MIN(limit_bytes, value);
        if (strcmp(property.name, "queue.buffering.max.kbytes") == 0)
            limit_bytes = GS_MIN(limit_bytes, value * 1024);
    }
    return GS_MIN(limit_bytes, GS_LARGEST_PRODUCED_BYTES);
}

gs_status gs_feed_topic_open(const gs_feed_options *options, gs_feed_topic **out, gs_error *err)
{
    gs_feed_topic *topic = gs_alloc(1, sizeof *topic);
    topic->options = options;
    pthread_mutex_init(&topic->lock, NULL);
    /* A new producer can send nothing for half a second, since librdkafka waits that long to ask
     * for its id. So the first one is made for the limit that most topics have. */
    topic->limit_bytes = within_properties(&options->kafka, GS_KAFKA_USUAL_LIMIT_BYTES);
    gs_status status = gs_kafka_producer_open_sized(&options->kafka, options->topic,
                                                    topic->limit_bytes, &topic->producer, err);
    return gs_hand_over(status, topic, gs_feed_topic_close, out);
}

void gs_feed_topic_close(gs_feed_topic *topic)
{
    if (!topic)
        return;
    gs_kafka_producer_close(topic->producer);
    pthread_mutex_destroy(&topic->lock);
    free(topic);
}

static gs_status replace_producer(gs_feed_topic *topic, int64_t limit_bytes, gs_error *err)
{
    const gs_feed_options *options = topic->options;
    gs_kafka_producer *next;
    gs_status status =
        gs_kafka_producer_open_sized(&options->kafka, options->topic, limit_bytes, &next, err);
    if (status != GS_OK)
        return status;
    gs_kafka_producer_close(topic->producer);
    topic->producer = next;
    topic->limit_bytes = limit_bytes;
    topic->was_refused = false;
    return GS_OK;
}

static gs_status follow_limit(gs_feed_topic *topic, gs_error *err)
{
    int64_t described_bytes, limit_bytes = topic->limit_bytes;
    gs_status status = gs_kafka_message_limit(gs_kafka_producer_client(topic->producer),
                                              topic->options->topic, &described_bytes, err);
    if (status != GS_OK)
        return status;
    topic->asked_ms = gs_monotonic_ms();
    if (described_bytes != topic->described_bytes)
        limit_bytes = within_properties(&topic->options->kafka, described_bytes);
    else if (topic->was_refused && topic->refusals > 1)
        limit_bytes /= 2; /* the true limit is hidden from this user, or is another setting's */

    if (!topic->was_refused && limit_bytes != topic->limit_bytes)
        status = gs_kafka_producer_flush(topic->producer, err);
    /* The old producer keeps a refusal for the next commit to find. */
    if (status != GS_OK)
        return status == GS_BAD_INPUT ? GS_OK : status;
    if (topic->described_bytes > 0 && limit_bytes != topic->limit_bytes)
        gs_log(GS_LOG_INFO, "the feed's messages may now have %" PRId64 " bytes", limit_bytes);
    topic->described_bytes = described_bytes;
    return topic->was_refused || limit_bytes != topic->limit_bytes
               ? replace_producer(topic, limit_bytes, err)
               : GS_OK;
}

static size_t room_of(const gs_feed_topic *topic)
{
    return (size_t)GS_MAX(topic->limit_bytes - GS_KAFKA_FRAMING_BYTES, 0);
}

gs_status gs_feed_topic_room(gs_feed_topic *topic, size_t wanted, size_t *out, gs_error *err)
{
    bool is_due = topic->described_bytes == 0 || topic->was_refused ||
                  (wanted > room_of(topic) && gs_monotonic_ms() - topic->asked_ms >= ASK_EVERY_MS);
    gs_status status = GS_OK;
    if (is_due) {
        pthread_mutex_lock(&topic->lock);
        status = follow_limit(topic, err);
        pthread_mutex_unlock(&topic->lock);
    }
    *out = room_of(topic);
    return status;
}

gs_status gs_feed_topic_send(gs_feed_topic *topic, const gs_kafka_record *records, size_t count,
                             gs_error *err)
{
    return gs_kafka_producer_send_all(topic->producer, records, count, err);
}

gs_status gs_feed_topic_flush(gs_feed_topic *topic, gs_error *err)
{
    pthread_mutex_lock(&topic->lock);
    gs_status status = topic->was_refused ? GS_OK : gs_kafka_producer_flush(topic->producer, err);
    if (status == GS_BAD_INPUT) {
        gs_log(GS_LOG_WARNING, "%s; reading the uncommitted records again", err->message);
        topic->was_refused = true;
        topic->refusals++;
        status = GS_CONFLICT;
    } else if (!topic->was_refused) {
        topic->refusals = 0;
    }
    pthread_mutex_unlock(&topic->lock);
    return status;
}
