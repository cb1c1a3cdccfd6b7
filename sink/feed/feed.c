#include "sink/feed/feed.h"

#include "core/log.h"
#include "core/value_text.h"
#include "sink/feed/message.h"
#include "sink/feed/topic.h"

#include <stdatomic.h>

struct gs_feed {
    const gs_feed_options *options;
    gs_feed_topic *topic;
    size_t room; /* the most bytes that a key and a value may have together */
    gs_buffer key;
    gs_feed_encoder whole, shortened; /* in Avro, each has its own schema */
    _Atomic uint64_t shortened_count;
};

gs_status gs_feed_open(const gs_feed_options *options, gs_feed **out, gs_error *err)
{
    gs_feed *feed = gs_alloc(1, sizeof *feed);
    feed->options = feed->whole.options = feed->shortened.options = options;
    gs_status status = gs_feed_topic_open(options, &feed->topic, err);
    return gs_hand_over(status, feed, gs_feed_close, out);
}

void gs_feed_close(gs_feed *feed)
{
    if (!feed)
        return;
    gs_feed_topic_close(feed->topic);
    gs_buffer_free(&feed->key);
    gs_feed_encoder_free(&feed->whole);
    gs_feed_encoder_free(&feed->shortened);
    free(feed);
}

static gs_status send_shortened(gs_feed *feed, const gs_batch *rows, size_t row, gs_error *err)
{
    const gs_buffer *value = &feed->shortened.value;
    size_t room = feed->room - GS_MIN(feed->key.size, feed->room);
    gs_status status = gs_feed_encode_shortened(&feed->shortened, rows, row, room, err);
    if (status != GS_OK)
        return status;
    if (value->size > room)
        return gs_fail(err, GS_FAILED,
                       "the feed's topic \"%s\" has no room even for an event's key, time and "
                       "origin; raise its max.message.bytes",
                       feed->options->topic);
    if (feed->shortened_count++ == 0)
        gs_log(GS_LOG_WARNING,
               "%s takes %zu bytes, and the feed's topic has room for %zu. Such rows reach the "
               "table whole, and the feed without the values that " GS_FEED_OMITTED
               " lists; to send them whole, raise the topic's max.message.bytes",
               gs_buffer_text(&feed->key), feed->whole.value.size, room);
    return gs_feed_topic_send(feed->topic, gs_buffer_bytes(&feed->key), gs_buffer_bytes(value),
                              err);
}

static gs_status send_row(gs_feed *feed, const gs_batch *rows, size_t row, gs_error *err)
{
    gs_feed_encode(&feed->whole, rows, row);
    size_t size = feed->key.size + feed->whole.value.size;
    gs_status status =
        size > feed->room ? gs_feed_topic_room(feed->topic, size, &feed->room, err) : GS_OK;
    if (status != GS_OK)
        return status;
    if (size > feed->room)
        return send_shortened(feed, rows, row, err);
    return gs_feed_topic_send(feed->topic, gs_buffer_bytes(&feed->key),
                              gs_buffer_bytes(&feed->whole.value), err);
}

gs_status gs_feed_publish(gs_feed *feed, const gs_batch *rows, gs_error *err)
{
    const gs_column *origin[] = {gs_batch_find(rows, GS_SOURCE),
                                 gs_batch_find(rows, GS_SOURCE_PARTITION),
                                 gs_batch_find(rows, GS_SOURCE_OFFSET)};
    gs_status status = gs_feed_encoder_prepare(&feed->whole, rows, err);
    if (status == GS_OK)
        status = gs_feed_topic_room(feed->topic, 0, &feed->room, err);
    for (size_t row = 0; status == GS_OK && row < rows->rows; row++) {
        feed->key.size = 0;
        for (size_t i = 0; i < GS_COUNT(origin); i++) {
            gs_buffer_append(&feed->key, ":", i > 0);
            gs_value_append_text(&feed->key, origin[i], row);
        }
        status = send_row(feed, rows, row, err);
    }
    return status;
}

gs_status gs_feed_flush(gs_feed *feed, gs_error *err)
{
    return gs_feed_topic_flush(feed->topic, err);
}

uint64_t gs_feed_shortened_count(const gs_feed *feed)
{
    return feed->shortened_count;
}
