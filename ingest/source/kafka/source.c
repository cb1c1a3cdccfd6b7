#include "ingest/source/kafka/source.h"

#include "core/log.h"
#include "ingest/source/kafka/topic_extent.h"
#include "ingest/source/kafka/topic_gaps.h"
#include "ingest/source/kafka/topic_start.h"
#include "io/kafka/group_owner.h"

#include <inttypes.h>

/* A source is behind once this many records wait. One of several kB counts once for each. */
enum {
    LONG_BACKLOG_RECORDS = 100 * 1000
};

typedef struct {
    size_t topic; /* among the options' */
    int32_t partition;
    gs_source_offset reported; /* where the last batch left it, or the table */
    gs_source_offset next;
    int64_t end; /* when we last asked */

    /* The broker has yet to confirm the epoch of the last seek, which any message or end of the
     * partition shows. Until then even a cursor at the end may have records to read again. */
    bool awaits_epoch;
} cursor;

typedef struct {
    gs_source base;
    gs_kafka_source_options options;
    gs_kafka_options kafka;
    gs_kafka_group *group;
    int64_t peer_count;
    gs_topic_extent *at_start; /* for each topic; NULL until the first seek */
    GS_LIST(cursor) cursors;
    gs_topic_gaps gaps;
    int64_t message_kbytes; /* the mean of the last read that had any */
} kafka_source;

static const char *topic_name(const kafka_source *source, size_t topic)
{
    return source->options.topics->items[topic];
}

static void free_extents(const kafka_source *source, gs_topic_extent *extents)
{
    for (size_t i = 0; extents && i < source->options.topics->count; i++)
        gs_topic_extent_free(&extents[i]);
    free(extents);
}

static gs_status ask_extents(const kafka_source *source, gs_topic_extent *extents, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < source->options.topics->count; i++)
        status = gs_topic_extent_ask(gs_kafka_group_client(source->group), topic_name(source, i),
                                     (gs_kafka_start_point){0}, &extents[i], err);
    return gs_topic_missing_status(status, source->options.flags.until_end);
}

/* Only for the id that the topic had when the run began, so that the choice covers no later one. */
static gs_source_offset keep_offset(const kafka_source *source, const gs_topic_extent *extent,
                                    cursor at, gs_source_offset position)
{
    const char *id = (source->at_start ? &source->at_start[at.topic] : extent)->topic.id;
    if (position.offset == GS_NO_OFFSET || strcmp(position.id, extent->topic.id) == 0 ||
        strcmp(id, extent->topic.id) != 0)
        return position;
    gs_log(GS_LOG_INFO, "%s[%" PRId32 "]: keeping offset %" PRId64 " under the topic's new id",
           extent->name, at.partition, position.offset);
    return gs_source_offset_at(id, position.offset);
}

static gs_status resume(kafka_source *source, const gs_topic_extent *extent,
                        const gs_checkpoint *checkpoint, cursor *at, gs_error *err)
{
    gs_source_flags flags = source->options.flags;
    gs_source_offset position = gs_topic_next_position(checkpoint, extent->name, at->partition);
    if (flags.keep_offsets)
        position = keep_offset(source, extent, *at, position);
    gs_status status =
        gs_topic_extent_resume(extent, at->partition, position, flags.skip_gaps, &at->next, err);
    if (status != GS_OK)
        return status;
    return gs_topic_gaps_cross(&source->gaps, extent->name, at->partition, flags.skip_gaps,
                               &at->next, err);
}

static gs_status place_cursor(kafka_source *source, const gs_topic_extent *extents,
                              const gs_checkpoint *checkpoint, rd_kafka_topic_partition_t *assigned,
                              gs_error *err)
{
    cursor at = {.partition = assigned->partition};
    while (strcmp(topic_name(source, at.topic), assigned->topic) != 0)
        at.topic++;
    const gs_topic_extent *extent = &extents[at.topic];
    if (at.partition >= extent->topic.partitions)
        return gs_fail(err, GS_UNAVAILABLE, "the partitions of Kafka topic \"%s\" are changing",
                       extent->name);

    at.reported = gs_checkpoint_position(checkpoint, extent->name, at.partition);
    at.end = extent->end[at.partition];
    gs_status status = resume(source, extent, checkpoint, &at, err);
    /* Given an epoch, librdkafka asks the broker whether it ended before this offset. */
    assigned->offset = gs_source_offset_read_until(at.next);
    at.awaits_epoch = at.next.epoch.next_offset > 0;
    rd_kafka_topic_partition_set_leader_epoch(assigned,
                                              at.awaits_epoch ? at.next.epoch.number : -1);
    *gs_list_add(&source->cursors) = at;
    return status;
}

/* The group shares partitions out evenly, so the size of our share tells how many there are. */
static int64_t count_peers(const kafka_source *source, const gs_topic_extent *extents)
{
    int64_t partitions = 0;
    for (size_t i = 0; i < source->options.topics->count; i++)
        partitions += extents[i].topic.partitions;
    return (partitions - 1) / (int64_t)GS_MAX(source->cursors.count, 1);
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    kafka_source *source = (kafka_source *)base;
    gs_kafka_group_require_seek(source->group);
    rd_kafka_topic_partition_list_t *assigned = gs_kafka_group_partitions(source->group);
    gs_topic_extent *extents = gs_alloc(source->options.topics->count, sizeof *extents);
    gs_status status = ask_extents(source, extents, err);
    if (status == GS_OK && assigned->cnt > 0)
        status = gs_table_group_check(&source->options.group, gs_kafka_group_client(source->group),
                                      source->options.topics, err);
    source->cursors.count = 0;
    for (int i = 0; status == GS_OK && i < assigned->cnt; i++)
        status = place_cursor(source, extents, checkpoint, &assigned->elems[i], err);
    if (status == GS_OK)
        status = gs_kafka_group_seek(source->group, assigned, err);
    rd_kafka_topic_partition_list_destroy(assigned);
    source->peer_count = count_peers(source, extents);

    if (status == GS_OK && !source->at_start)
        source->at_start = extents;
    else
        free_extents(source, extents);
    return status;
}

static cursor *cursor_of(kafka_source *source, const rd_kafka_message_t *message)
{
    const char *topic = rd_kafka_topic_name(message->rkt);
    for (size_t i = 0; i < source->cursors.count; i++) {
        cursor *at = &source->cursors.items[i];
        if (at->partition == message->partition &&
            strcmp(topic_name(source, at->topic), topic) == 0)
            return at;
    }
    return NULL;
}

static int64_t known_end(const kafka_source *source, const cursor *at)
{
    int64_t first, end = 0;
    rd_kafka_get_watermark_offsets(gs_kafka_group_client(source->group),
                                   topic_name(source, at->topic), at->partition, &first, &end);
    return GS_MAX(end, at->end);
}

/* What was polled after an error may lie past a gap, so the source must seek. */
static gs_status take_error(kafka_source *source, const rd_kafka_message_t *error, gs_error *err)
{
    const cursor *at = error->rkt ? cursor_of(source, error) : NULL;
    gs_kafka_group_require_seek(source->group);
    if (!at)
        return gs_kafka_fail_with(error, err);
    gs_partition_reading reading = {topic_name(source, at->topic), at->partition, at->next,
                                    known_end(source, at)};
    return gs_topic_gaps_note(&source->gaps, &source->kafka, reading, error, err);
}

static void pass_record(cursor *at, const rd_kafka_message_t *record)
{
    int32_t epoch = rd_kafka_message_leader_epoch(record);
    at->next.offset = record->offset + 1;
    at->next.epoch = (gs_leader_epoch){GS_MAX(epoch, 0), epoch < 0 ? 0 : at->next.offset};
}

/* Lists the polled messages that are new, for the decoder, and moves the cursors past them. */
static gs_status list_messages(kafka_source *source, gs_source_batch *batch, gs_error *err)
{
    bool wants_header = source->options.wants_schema_ids;
    const rd_kafka_message_t *previous = NULL;
    cursor *at = NULL;
    for (size_t i = 0; i < batch->polled.count; i++) {
        const rd_kafka_message_t *message = batch->polled.items[i];
        bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (message->err && !is_end)
            return take_error(source, message, err);
        if (!previous || message->rkt != previous->rkt || message->partition != previous->partition)
            at = cursor_of(source, message);
        previous = message;
        if (at)
            at->awaits_epoch = false;
        /* A partition's end may lie past its last record, as after a transaction. */
        if (at && is_end)
            at->next.offset = GS_MAX(at->next.offset, message->offset);
        if (!at || is_end || message->offset < gs_source_offset_read_until(at->next))
            continue;
        pass_record(at, message);
        batch->messages.items[batch->messages.count++] =
            gs_message_of(topic_name(source, at->topic), message, wants_header);
    }
    return GS_OK;
}

/* Whether `position` is at or past the end that the partition had when the run began. */
static bool has_caught_up(const kafka_source *source, size_t topic, int32_t partition,
                          gs_source_offset position)
{
    const gs_topic_extent *extent = &source->at_start[topic];
    return partition >= extent->topic.partitions || (position.offset >= extent->end[partition] &&
                                                     strcmp(position.id, extent->topic.id) == 0);
}

static void weigh_messages(kafka_source *source, const gs_source_batch *batch)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->messages.count; i++)
        bytes += batch->messages.items[i].value.size;
    if (batch->messages.count > 0)
        source->message_kbytes = (int64_t)(bytes / batch->messages.count / 1000);
}

static void report(kafka_source *source, gs_source_batch *out)
{
    bool caught_up = gs_kafka_group_has_joined(source->group);
    for (size_t i = 0; i < source->cursors.count; i++) {
        cursor *at = &source->cursors.items[i];
        const char *topic = topic_name(source, at->topic);
        if (!gs_source_offset_identical(at->next, at->reported))
            *gs_list_add(&out->progress.ranges) =
                (gs_offset_range){topic, at->partition, at->reported, at->next};
        at->reported = at->next;
        out->backlog += GS_MAX(known_end(source, at) - at->next.offset, 0);
        caught_up &= !at->awaits_epoch && has_caught_up(source, at->topic, at->partition, at->next);
    }
    weigh_messages(source, out);
    out->is_behind = out->backlog * GS_MAX(source->message_kbytes, 1) > LONG_BACKLOG_RECORDS;
    out->peer_count = source->peer_count;
    out->state = gs_kafka_group_needs_seek(source->group) ? GS_SOURCE_NEEDS_SEEK
                 : caught_up                              ? GS_SOURCE_CAUGHT_UP
                                                          : GS_SOURCE_READING;
}

static gs_status read_messages(gs_source *base, gs_source_batch *out, gs_error *err)
{
    kafka_source *source = (kafka_source *)base;
    size_t most = source->options.messages_per_read, known_gaps = source->gaps.count;
    out->polled.items = gs_resize(NULL, most, sizeof(rd_kafka_message_t *));
    out->polled.count = gs_kafka_group_poll(source->group, out->polled.items, most);
    out->messages.items = gs_resize(NULL, out->polled.count, sizeof *out->messages.items);
    gs_status status = list_messages(source, out, err);
    out->precedes_gap = source->gaps.count > known_gaps;
    if (status == GS_OK)
        report(source, out);
    return status;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    const kafka_source *source = (kafka_source *)base;
    for (size_t topic = 0; topic < source->options.topics->count; topic++)
        for (int32_t partition = 0; partition < source->at_start[topic].topic.partitions;
             partition++)
            if (!has_caught_up(
                    source, topic, partition,
                    gs_checkpoint_position(checkpoint, topic_name(source, topic), partition)))
                return false;
    return true;
}

static void pause_source(gs_source *base)
{
    gs_kafka_group_pause(((kafka_source *)base)->group);
}

/* Messages do not say which incarnation of a topic they come from, so ask after reading them. */
static gs_status verify_topic_id(gs_source *base, const gs_source_progress *progress, gs_error *err)
{
    const kafka_source *source = (kafka_source *)base;
    const char *described = NULL;
    gs_kafka_topic topic;
    for (size_t i = 0; i < progress->ranges.count; i++) {
        const gs_offset_range *range = &progress->ranges.items[i];
        gs_status status = range->source == described
                               ? GS_OK
                               : gs_kafka_describe(gs_kafka_group_client(source->group),
                                                   range->source, &topic, err);
        /* What we hold is all that is left of a deleted topic. */
        if (status == GS_NOT_FOUND)
            continue;
        if (status != GS_OK)
            return status;
        described = range->source;
        if (strcmp(topic.id, range->to.id) != 0)
            return gs_fail(err, GS_CONFLICT, "Kafka topic \"%s\" was created again", range->source);
    }
    return GS_OK;
}

rd_kafka_topic_partition_list_t *gs_kafka_source_offsets(const gs_source *source,
                                                         const gs_source_progress *progress)
{
    const char *owner = ((const kafka_source *)source)->options.group.owner;
    rd_kafka_topic_partition_list_t *offsets =
        rd_kafka_topic_partition_list_new((int)progress->ranges.count);
    for (size_t i = 0; i < progress->ranges.count; i++) {
        const gs_offset_range *range = &progress->ranges.items[i];
        rd_kafka_topic_partition_list_add(offsets, range->source, range->partition)->offset =
            range->to.offset;
    }
    if (owner)
        gs_kafka_group_sign_offsets(offsets, owner);
    return offsets;
}

/* For lag monitors alone, so a failure does not matter. */
static void commit_group_offsets(gs_source *base, const gs_source_progress *progress)
{
    rd_kafka_topic_partition_list_t *offsets = gs_kafka_source_offsets(base, progress);
    rd_kafka_commit(gs_kafka_group_client(gs_kafka_source_group(base)), offsets, true);
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void close_source(gs_source *base)
{
    kafka_source *source = (kafka_source *)base;
    gs_kafka_group_leave(source->group);

    free_extents(source, source->at_start);
    free(source->cursors.items);
    free(source->gaps.items);
    free(source->kafka.properties.items);
    free(source);
}

gs_status gs_kafka_source_open(const gs_kafka_source_options *options, gs_source **out,
                               gs_error *err)
{
    kafka_source *source = gs_alloc(1, sizeof *source);
    source->base = (gs_source){seek,         read_messages,   is_finished,         close_source,
                               pause_source, verify_topic_id, commit_group_offsets};
    source->options = *options;
    source->kafka = gs_kafka_options_with(options->kafka, &(gs_kafka_property){0});
    gs_status status = gs_kafka_group_join(options->kafka, options->group.name, options->topics,
                                           options->flags.until_end, &source->group, err);
    if (status != GS_OK)
        close_source(&source->base);
    *out = status == GS_OK ? &source->base : NULL;
    return status;
}

gs_kafka_group *gs_kafka_source_group(const gs_source *source)
{
    return ((const kafka_source *)source)->group;
}

void gs_kafka_source_set_end(gs_source *source, int32_t partition, int64_t offset)
{
    ((kafka_source *)source)->at_start[0].end[partition] = offset;
}
