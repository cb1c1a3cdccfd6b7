#include "sink/feed/feed.h"

#include "core/log.h"
#include "core/parallel.h"
#include "core/parallel_pipeline.h"
#include "ingest/mapping/names.h"
#include "ingest/transform/filter.h"
#include "sink/feed/slice.h"
#include "sink/feed/topic.h"
#include "sink/sort.h"

#include <stdatomic.h>

enum {
    SLICE_ROWS = 1024,
    /* Sending is serial and takes longer than encoding, so more threads would only wait. */
    MOST_THREADS = 3,
    /* With fewer rows than this, a thread would cost much of what it saves. */
    ROWS_PER_THREAD = 2 * SLICE_ROWS,
};

/* The rows of a batch that are to be published, and how many of them threads have taken. */
typedef struct {
    gs_feed_rows from;
    const uint32_t *listed;
    size_t count, taken;
} publication;

typedef struct {
    gs_feed *feed;
    publication *batch;
    gs_feed_slice slice;
} worker;

struct gs_feed {
    const gs_feed_options *options;
    gs_feed_topic *topic;
    gs_filter *filter; /* NULL if there is no `where` */
    bool has_checked_columns;
    size_t room; /* as from gs_feed_topic_room */

    gs_feed_encoder whole, shortened; /* in Avro, each has its own schema */
    gs_buffer shortened_value;
    worker workers[MOST_THREADS];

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
    for (size_t i = 0; i < MOST_THREADS; i++)
        gs_feed_slice_free(&feed->workers[i].slice);
    gs_buffer_free(&feed->shortened_value);
    gs_feed_encoder_free(&feed->whole);
    gs_feed_encoder_free(&feed->shortened);
    free(feed);
}

/* ---- Slices ---- */

/* What a record takes beside its value. */
static size_t label_size(const gs_kafka_record *record)
{
    return record->key.size + strlen(GS_FEED_ORIGIN_HEADER) + record->header.size;
}

static size_t size_of(const gs_kafka_record *record)
{
    return label_size(record) + record->value.size;
}

static gs_status send_shortened(gs_feed *feed, gs_kafka_record record, const gs_batch *rows,
                                size_t row, gs_error *err)
{
    gs_buffer *value = &feed->shortened_value;
    size_t room = feed->room - GS_MIN(label_size(&record), feed->room);
    gs_status status = gs_feed_encode_shortened(&feed->shortened, rows, row, room, value, err);
    /* Otherwise one record with a huge key would stop the pipeline. */
    if (status == GS_OK && value->size > room && feed->options->key && record.key.data) {
        record.key = (gs_bytes){0};
        return send_shortened(feed, record, rows, row, err);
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
               "%.*s takes %zu bytes, and the feed's topic has room for %zu. Such rows reach the "
               "table whole, and the feed without the values that " GS_FEED_OMITTED
               " lists; to send them whole, raise the topic's max.message.bytes",
               (int)record.header.size, record.header.data, record.value.size, room);
    record.value = gs_buffer_bytes(value);
    return gs_feed_topic_send(feed->topic, &record, 1, err);
}

/* For a record that did not fit the topic's limit when that was last asked for. */
static gs_status send_large(gs_feed *feed, const gs_kafka_record *record, const gs_batch *rows,
                            size_t row, gs_error *err)
{
    gs_status status = gs_feed_topic_room(feed->topic, size_of(record), &feed->room, err);
    if (status != GS_OK)
        return status;
    return size_of(record) > feed->room ? send_shortened(feed, *record, rows, row, err)
                                        : gs_feed_topic_send(feed->topic, record, 1, err);
}

static gs_status take_slice(void *context, bool *at_end, gs_error *err)
{
    (void)err;
    worker *self = context;
    publication *batch = self->batch;
    self->slice.rows = batch->listed + batch->taken;
    self->slice.count = GS_MIN(batch->count - batch->taken, (size_t)SLICE_ROWS);
    batch->taken += self->slice.count;
    *at_end = self->slice.count == 0;
    return GS_OK;
}

static gs_status encode_slice(void *context, gs_error *err)
{
    (void)err;
    worker *self = context;
    gs_feed_slice_encode(&self->slice, &self->batch->from);
    return GS_OK;
}

static gs_status send_slice(void *context, gs_error *err)
{
    const worker *self = context;
    const gs_feed_slice *slice = &self->slice;
    gs_feed *feed = self->feed;
    gs_status status = GS_OK;
    for (size_t first = 0, end = 0; status == GS_OK && first < slice->count; first = ++end) {
        while (end < slice->count && size_of(&slice->records[end]) <= feed->room)
            end++;
        status = gs_feed_topic_send(feed->topic, slice->records + first, end - first, err);
        if (status == GS_OK && end < slice->count)
            status = send_large(feed, &slice->records[end], self->batch->from.values,
                                slice->rows[end], err);
    }
    return status;
}

static size_t threads_for(size_t rows)
{
    size_t free_processors = gs_processor_count() - 1; /* librdkafka's thread keeps one busy */
    size_t most = GS_MIN(free_processors, (size_t)MOST_THREADS);
    return GS_MAX(GS_MIN(rows / ROWS_PER_THREAD, most), 1);
}

static gs_status send_slices(gs_feed *feed, publication *batch, gs_error *err)
{
    static const gs_pipeline_stage stages[] = {{encode_slice, false}, {send_slice, true}};
    size_t threads = threads_for(batch->count);
    for (size_t i = 0; i < threads; i++) {
        feed->workers[i].feed = feed;
        feed->workers[i].batch = batch;
    }
    gs_parallel_pipeline pipeline = {take_slice,    stages,  GS_COUNT(stages),
                                     feed->workers, threads, sizeof *feed->workers};
    return gs_parallel_pipeline_run(&pipeline, err);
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
    const gs_column *keys = feed->options->key ? gs_batch_find(rows, feed->options->key) : NULL;
    gs_batch values = chosen_columns(&feed->options->columns, rows);
    publication batch = {
        {&feed->whole, &values, gs_origin_columns_of(rows), keys}, listed, count, 0};
    gs_status status = gs_feed_encoder_prepare(&feed->whole, &values, err);
    if (status == GS_OK)
        status = gs_feed_topic_room(feed->topic, 0, &feed->room, err);
    if (status == GS_OK)
        status = send_slices(feed, &batch, err);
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
