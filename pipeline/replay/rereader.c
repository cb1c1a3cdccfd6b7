#include "pipeline/replay/rereader.h"

#include "core/stall.h"
#include "io/kafka_reader.h"
#include "pipeline/privacy.h"
#include "pipeline/topic_extent.h"

#include <inttypes.h>
#include <xxhash.h>

#define WAY_OUT "replay without --source topic, which recomputes the table's own rows"

enum {
    PAGE_OFFSETS = 1 << 18
};

/* A bit for each wanted offset of a partition, in pages that are made on demand. */
typedef struct {
    GS_LIST(uint8_t *) pages;
    int64_t least, most; /* if there is a page */
    bool is_read;
} offset_set;

/* Stands for a set of rows' origins and times, in any order. */
typedef struct {
    uint64_t rows, sum;
} digest;

typedef struct {
    gs_kafka_reader *reader;
    gs_topic_extent extent;
    offset_set *wanted; /* for each partition */
    digest expected;
} topic;

struct gs_rereader {
    const gs_source_settings *source;
    const atomic_bool *stop;
    gs_mapping *mapping;
    gs_decoder *decoder;
    gs_privacy *privacy;
    topic *topics;
};

/* ---- Sets ---- */

static void add_offset(offset_set *set, int64_t first, int64_t offset)
{
    set->least = set->pages.count ? GS_MIN(set->least, offset) : offset;
    set->most = GS_MAX(set->most, offset);
    size_t page = (size_t)(offset - first) / PAGE_OFFSETS,
           bit = (size_t)(offset - first) % PAGE_OFFSETS;
    while (set->pages.count <= page)
        *gs_list_add(&set->pages) = NULL;
    if (!set->pages.items[page])
        set->pages.items[page] = gs_alloc(PAGE_OFFSETS / 8, 1);
    set->pages.items[page][bit / 8] |= (uint8_t)(1U << bit % 8);
}

static bool has_offset(const offset_set *set, int64_t first, int64_t offset)
{
    size_t page = (size_t)(offset - first) / PAGE_OFFSETS,
           bit = (size_t)(offset - first) % PAGE_OFFSETS;
    return page < set->pages.count && set->pages.items[page] &&
           set->pages.items[page][bit / 8] >> bit % 8 & 1U;
}

typedef struct {
    const int32_t *partition;
    const int64_t *offset, *time_us;
} origins;

static origins origins_of(const gs_batch *rows)
{
    return (origins){gs_column_values(gs_batch_find(rows, GS_SOURCE_PARTITION), int32_t),
                     gs_column_values(gs_batch_find(rows, GS_SOURCE_OFFSET), int64_t),
                     gs_column_values(gs_batch_find(rows, GS_EVENT_TIME), int64_t)};
}

static void add_row(digest *rows, origins of, size_t row)
{
    const int64_t key[] = {of.partition[row], of.offset[row], of.time_us[row]};
    rows->sum += XXH3_64bits(key, sizeof key);
    rows->rows++;
}

static void forget(topic *from)
{
    for (int32_t i = 0; from->wanted && i < from->extent.topic.partitions; i++) {
        for (size_t page = 0; page < from->wanted[i].pages.count; page++)
            free(from->wanted[i].pages.items[page]);
        free(from->wanted[i].pages.items);
    }
    free(from->wanted);
    gs_topic_extent_free(&from->extent);
    *from = (topic){.reader = from->reader};
}

/* ---- Choosing the messages ---- */

gs_status gs_rereader_open(gs_site *site, const atomic_bool *stop, gs_rereader **out, gs_error *err)
{
    const gs_source_settings *source = &site->settings->source;
    *out = NULL;
    if (source->topics.count == 0)
        return gs_fail(err, GS_BAD_USAGE, "the config's source is not Kafka; " WAY_OUT);
    gs_rereader *rereader = gs_alloc(1, sizeof *rereader);
    *rereader =
        (gs_rereader){source, stop, .topics = gs_alloc(source->topics.count, sizeof(topic))};
    gs_status status = gs_privacy_open(site, &rereader->privacy, err);
    if (status == GS_OK)
        status = gs_mapping_new(&site->settings->mapping, &rereader->mapping, err);
    if (status == GS_OK)
        status = gs_decoder_new(&source->decoder, rereader->mapping, &rereader->decoder, err);
    for (size_t i = 0; status == GS_OK && i < source->topics.count; i++)
        status = gs_kafka_reader_open(&source->kafka, source->topics.items[i],
                                      &rereader->topics[i].reader, err);
    if (status == GS_OK)
        *out = rereader;
    else
        gs_rereader_close(rereader);
    return status;
}

void gs_rereader_close(gs_rereader *rereader)
{
    if (!rereader)
        return;
    for (size_t i = 0; i < rereader->source->topics.count; i++) {
        forget(&rereader->topics[i]);
        gs_kafka_reader_close(rereader->topics[i].reader);
    }
    gs_privacy_close(rereader->privacy);
    gs_decoder_free(rereader->decoder);
    gs_mapping_free(rereader->mapping);
    free(rereader->topics);
    free(rereader);
}

gs_status gs_rereader_begin(gs_rereader *rereader, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < rereader->source->topics.count; i++) {
        topic *from = &rereader->topics[i];
        gs_stall stall = {0};
        do {
            forget(from);
            status = gs_topic_extent_ask(gs_kafka_reader_client(from->reader),
                                         rereader->source->topics.items[i],
                                         (gs_kafka_start_point){0}, &from->extent, err);
        } while (gs_stall_retry(&stall, status, err));
        from->wanted = gs_alloc((size_t)from->extent.topic.partitions, sizeof *from->wanted);
    }
    return status;
}

static topic *topic_named(const gs_rereader *rereader, gs_bytes name)
{
    for (size_t i = 0; i < rereader->source->topics.count; i++)
        if (gs_bytes_equal(name, gs_bytes_of(rereader->source->topics.items[i])))
            return &rereader->topics[i];
    return NULL;
}

gs_status gs_rereader_want(gs_rereader *rereader, const gs_batch *rows, gs_error *err)
{
    const gs_column *sources = gs_batch_find(rows, GS_SOURCE);
    if (!sources || !gs_batch_find(rows, GS_SOURCE_PARTITION) ||
        !gs_batch_find(rows, GS_SOURCE_OFFSET))
        return gs_fail(err, GS_FAILED, "the rows no longer say where they came from; " WAY_OUT);
    origins of = origins_of(rows);
    for (size_t row = 0; row < rows->rows; row++) {
        gs_bytes name = gs_column_bytes(sources, row);
        topic *from = topic_named(rereader, name);
        int32_t partition = of.partition[row];
        int64_t offset = of.offset[row];
        if (!from || partition < 0 || partition >= from->extent.topic.partitions ||
            offset < from->extent.first[partition] || offset >= from->extent.end[partition])
            return gs_fail(err, GS_FAILED,
                           "the row of %s came from %.*s[%" PRId32 "] at offset %" PRId64
                           ", which the source no longer holds; " WAY_OUT,
                           gs_timestamp_format(of.time_us[row]).text, (int)name.size, name.data,
                           partition, offset);
        add_offset(&from->wanted[partition], from->extent.first[partition], offset);
        add_row(&from->expected, of, row);
    }
    return *rereader->stop ? gs_fail(err, GS_FAILED, "stopped") : GS_OK;
}

/* ---- Reading them ---- */

typedef struct {
    gs_rereader *rereader;
    topic *from;
    gs_events_visitor *visit;
    void *context;
    int32_t unread_partitions;
    GS_LIST(gs_message) messages;
    digest found;
} fetch;

static gs_status start(fetch *job, gs_error *err)
{
    const topic *from = job->from;
    int32_t partitions = from->extent.topic.partitions;
    int64_t *offsets = gs_alloc((size_t)partitions, sizeof *offsets);
    for (int32_t i = 0; i < partitions; i++) {
        offset_set *set = &from->wanted[i];
        set->is_read = set->pages.count == 0;
        offsets[i] = set->is_read ? from->extent.end[i] : set->least;
        job->unread_partitions += !set->is_read;
    }
    gs_status status = gs_kafka_reader_start(from->reader, offsets, partitions, err);
    free(offsets);
    return status;
}

static void sift(fetch *job, const rd_kafka_message_t *message)
{
    const topic *from = job->from;
    offset_set *set = &from->wanted[message->partition];
    if (set->is_read)
        return;
    if (!message->err && has_offset(set, from->extent.first[message->partition], message->offset))
        *gs_list_add(&job->messages) =
            (gs_message){{from->extent.name, message->partition, message->offset},
                         {message->payload, message->len},
                         gs_kafka_schema_id(message)};
    set->is_read = message->err || message->offset >= set->most;
    job->unread_partitions -= set->is_read;
}

static gs_status decode(fetch *job, const gs_message *messages, size_t count, gs_error *err)
{
    gs_harvest harvest = {0};
    gs_status status;
    gs_stall stall = {0};
    do
        status = gs_decoder_decode(job->rereader->decoder, messages, count, &harvest, err);
    while (gs_stall_retry(&stall, status, err));
    if (status == GS_OK)
        status = gs_privacy_apply(job->rereader->privacy, &harvest, err);
    if (status == GS_OK && harvest.rejects.rows > 0) {
        gs_rejects_describe(&harvest.rejects, 0, err);
        status = gs_fail_in(err, GS_FAILED, "a row's message would be rejected now");
    }
    for (size_t i = 0; status == GS_OK && i < harvest.events.count; i++) {
        gs_batch *events = &harvest.events.items[i];
        if (events->rows == 0)
            continue;
        origins of = origins_of(events);
        for (size_t row = 0; row < events->rows; row++)
            add_row(&job->found, of, row);
        status = job->visit(job->context, events, err);
    }
    gs_harvest_free(&harvest);
    return status;
}

static gs_status read_some(fetch *job, gs_error *err)
{
    if (*job->rereader->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    gs_kafka_messages burst = {0};
    gs_status status = gs_kafka_reader_take(job->from->reader, &burst, err);
    job->messages.count = 0;
    for (size_t i = 0; status == GS_OK && i < burst.count; i++)
        sift(job, burst.items[i]);
    for (size_t i = 0; status == GS_OK && i < job->messages.count; i += GS_BATCH_ROWS)
        status = decode(job, job->messages.items + i,
                        GS_MIN(job->messages.count - i, (size_t)GS_BATCH_ROWS), err);
    gs_kafka_messages_free(&burst);
    return status;
}

static gs_status fetch_topic(fetch *job, gs_error *err)
{
    const topic *from = job->from;
    gs_status status = start(job, err);
    while (status == GS_OK && job->unread_partitions > 0)
        status = read_some(job, err);
    free(job->messages.items);
    if (status == GS_OK && job->found.rows != from->expected.rows)
        return gs_fail(err, GS_FAILED,
                       "Kafka topic \"%s\" no longer holds %" PRIu64 " of the rows; " WAY_OUT,
                       from->extent.name, from->expected.rows - job->found.rows);
    if (status == GS_OK && job->found.sum != from->expected.sum)
        return gs_fail(
            err, GS_FAILED,
            "the messages of Kafka topic \"%s\" do not have their rows' times: the topic "
            "was created again, or the config reads times differently; " WAY_OUT,
            from->extent.name);
    return status;
}

gs_status gs_rereader_fetch(gs_rereader *rereader, gs_events_visitor *visit, void *context,
                            gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < rereader->source->topics.count; i++)
        status =
            fetch_topic(&(fetch){rereader, &rereader->topics[i], visit, .context = context}, err);
    return status;
}
