#include "sink/feed/feed.h"

#include "core/log.h"
#include "core/value_text.h"
#include "ingest/mapping/names.h"
#include "ingest/source/origin_bitmap.h"
#include "ingest/transform/filter.h"
#include "sink/feed/message.h"
#include "sink/feed/topic.h"
#include "sink/sort.h"

#include <stdatomic.h>

#define ORIGIN_HEADER "geosluice.origin"

struct gs_feed {
    const gs_feed_options *options;
    gs_feed_topic *topic;
    gs_filter *filter; /* NULL if there is no `where` */
    bool has_checked_columns;
    size_t room; /* as from gs_feed_topic_room */

    /* Of the message at hand. */
    gs_bytes key;
    gs_buffer origin, key_text;
    gs_feed_encoder whole, shortened; /* in Avro, each has its own schema */

    _Atomic uint64_t shortened_count;
};

gs_status gs_feed_open(const gs_feed_options *options, gs_feed **out, gs_error *err)
{
    gs_feed *feed = gs_alloc(1, sizeof *feed);
    feed->options = feed->whole.options = feed->shortened.options = options;
    gs_status status = gs_feed_topic_open(options, &feed->topic, err);
    if (status == GS_OK && options->where)
        status = gs_filter_open("feed", options->where, NULL, &feed->filter, err);
    return gs_hand_over(status, feed, gs_feed_close, out);
}

void gs_feed_close(gs_feed *feed)
{
    if (!feed)
        return;
    gs_feed_topic_close(feed->topic);
    gs_filter_close(feed->filter);
    gs_buffer_free(&feed->origin);
    gs_buffer_free(&feed->key_text);
    gs_feed_encoder_free(&feed->whole);
    gs_feed_encoder_free(&feed->shortened);
    free(feed);
}

/* ---- One message ---- */

static gs_status send_value(gs_feed *feed, const gs_buffer *value, gs_error *err)
{
    gs_kafka_header header = {ORIGIN_HEADER, gs_buffer_bytes(&feed->origin)};
    return gs_feed_topic_send(feed->topic, feed->key, gs_buffer_bytes(value), header, err);
}

/* What a message takes beside its value. */
static size_t label_size(const gs_feed *feed)
{
    return feed->key.size + strlen(ORIGIN_HEADER) + feed->origin.size;
}

static gs_status send_shortened(gs_feed *feed, const gs_batch *rows, size_t row, gs_error *err)
{
    const gs_buffer *value = &feed->shortened.value;
    size_t room = feed->room - GS_MIN(label_size(feed), feed->room);
    gs_status status = gs_feed_encode_shortened(&feed->shortened, rows, row, room, err);
    /* Otherwise one record with a huge key would stop the pipeline. */
    if (status == GS_OK && value->size > room && feed->options->key && feed->key.data) {
        feed->key = (gs_bytes){0};
        return send_shortened(feed, rows, row, err);
    }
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
               gs_buffer_text(&feed->origin), feed->whole.value.size, room);
    return send_value(feed, value, err);
}

static gs_status send_row(gs_feed *feed, const gs_batch *rows, size_t row, gs_error *err)
{
    gs_feed_encode(&feed->whole, rows, row);
    size_t size = label_size(feed) + feed->whole.value.size;
    gs_status status =
        size > feed->room ? gs_feed_topic_room(feed->topic, size, &feed->room, err) : GS_OK;
    if (status != GS_OK)
        return status;
    return size > feed->room ? send_shortened(feed, rows, row, err)
                             : send_value(feed, &feed->whole.value, err);
}

static void set_origin(gs_feed *feed, gs_origin_columns columns, size_t row)
{
    const gs_column *parts[] = {columns.source, columns.partition, columns.offset};
    feed->origin.size = 0;
    for (size_t i = 0; i < GS_COUNT(parts); i++) {
        gs_buffer_append(&feed->origin, ":", i > 0);
        gs_value_append_text(&feed->origin, parts[i], row);
    }
}

/* `column` is NULL while the table has no values in it. */
static void set_key(gs_feed *feed, const gs_column *column, size_t row)
{
    if (!feed->options->key)
        feed->key = gs_bytes_of(gs_buffer_text(&feed->origin));
    else if (column && !gs_column_is_null(column, row))
        feed->key = gs_value_text(column, row, &feed->key_text);
    else
        feed->key = (gs_bytes){0};
}

/* ---- Batches ---- */

/* A view of `rows`. The caller frees its array of columns. */
static gs_batch chosen_columns(const gs_strings *names, const gs_batch *rows)
{
    gs_batch view = {.rows = rows->rows};
    for (size_t i = 0; i < (names->count > 0 ? names->count : rows->columns.count); i++) {
        const gs_column *column =
            names->count > 0 ? gs_batch_find(rows, names->items[i]) : &rows->columns.items[i];
        if (column)
            *gs_list_add(&view.columns) = *column;
    }
    return view;
}

static gs_status send_rows(gs_feed *feed, const gs_batch *rows, const uint32_t *listed,
                           size_t count, gs_error *err)
{
    gs_origin_columns origins = gs_origin_columns_of(rows);
    const gs_column *keys = feed->options->key ? gs_batch_find(rows, feed->options->key) : NULL;
    gs_batch values = chosen_columns(&feed->options->columns, rows);
    gs_status status = gs_feed_encoder_prepare(&feed->whole, &values, err);
    if (status == GS_OK)
        status = gs_feed_topic_room(feed->topic, 0, &feed->room, err);
    for (size_t i = 0; status == GS_OK && i < count; i++) {
        set_origin(feed, origins, listed[i]);
        set_key(feed, keys, listed[i]);
        status = send_row(feed, &values, listed[i], err);
    }
    free(values.columns.items);
    return status;
}

static gs_status publish_batch(gs_feed *feed, const gs_batch *rows, gs_error *err)
{
    if (rows->rows == 0)
        return GS_OK;
    uint32_t *listed = gs_resize(NULL, rows->rows, sizeof *listed);
    for (uint32_t row = 0; row < rows->rows; row++)
        listed[row] = row;
    size_t count = feed->filter ? gs_filter_select(feed->filter, rows, listed) : rows->rows;
    gs_status status = send_rows(feed, rows, listed, count, err);
    free(listed);
    return status;
}

/* The decoder gives a batch for each schema, which takes a partition's records out of order. */
static gs_batch in_source_order(const gs_batches *events)
{
    gs_batch all = {0};
    for (const gs_batch *rows = events->items; rows < events->items + events->count; rows++) {
        if (rows->rows > 0 && all.rows == 0)
            all = gs_batch_like(rows);
        if (rows->rows > 0)
            gs_batch_append(&all, rows, 0, rows->rows);
    }
    gs_strings origin = {0};
    gs_strings_add(&origin, GS_SOURCE_OFFSET);
    uint32_t *order = gs_sorted_order(&all, &origin);
    gs_batch sorted = gs_batch_like(&all);
    gs_batch_gather(&sorted, &all, order, all.rows);
    free(order);
    gs_strings_free(&origin);
    gs_batch_free(&all);
    return sorted;
}

static gs_status check_name(const gs_schema *schema, const char *setting, const char *name,
                            gs_error *err)
{
    if (gs_batch_find(schema, name))
        return GS_OK;
    gs_buffer names = {0};
    gs_names_append(&names, &schema->columns);
    gs_error_set(
        err,
        "feed.%s: the table has no column \"%s\"; it has %s. If only later events have it, "
        "name it in fields.types",
        setting, name, gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

static gs_status check_columns(gs_feed *feed, const gs_schema *schema, gs_error *err)
{
    const gs_feed_options *options = feed->options;
    gs_status status = options->key ? check_name(schema, "key", options->key, err) : GS_OK;
    for (size_t i = 0; status == GS_OK && i < options->columns.count; i++)
        status = check_name(schema, "columns", options->columns.items[i], err);
    for (size_t i = 0; status == GS_OK && i < options->where_reads.count; i++)
        status = check_name(schema, "where", options->where_reads.items[i], err);
    if (status == GS_OK && feed->filter)
        status = gs_filter_check(feed->filter, schema, err);
    feed->has_checked_columns = status == GS_OK;
    return status;
}

gs_status gs_feed_publish(gs_feed *feed, const gs_schema *table_schema, const gs_batches *events,
                          gs_error *err)
{
    gs_status status = feed->has_checked_columns ? GS_OK : check_columns(feed, table_schema, err);
    if (status == GS_OK && feed->options->key && events->count > 1) {
        gs_batch rows = in_source_order(events);
        status = publish_batch(feed, &rows, err);
        gs_batch_free(&rows);
        return status;
    }
    for (size_t i = 0; status == GS_OK && i < events->count; i++)
        status = publish_batch(feed, &events->items[i], err);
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
