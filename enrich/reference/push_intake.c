
#include "core/clock.h"
#include "core/log.h"
#include "enrich/reference/log_rows.h"
#include "enrich/reference/push.h"
#include "ingest/decoded_batch.h"
#include "ingest/source/kafka/topic_gaps.h"
#include "io/kafka/loss.h"
#include "io/kafka/reader.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CHECK_EVERY_MS = 500,
    WAIT_FOR_TOPIC_MS = 100,
};

/* A partition, as it was when the reader was started. */
typedef struct {
    gs_source_offset position;
    bool is_unverified; /* the broker has yet to say whether its log was truncated */
} partition_start;

struct gs_push_intake {
    gs_reference_view *view;
    const char *name;
    gs_kafka_reader *reader;
    gs_kafka_topic reading; /* no partitions while the reader has to be started */
    GS_LIST(partition_start) starts;
    gs_topic_gaps gaps; /* found while reading, and reported by the next start */
    int64_t checked_ms;
    bool is_absent, may_skip;
};

gs_status gs_push_intake_open(gs_reference_view *view, gs_push_intake **out, gs_error *err)
{
    const gs_reference_options *options = view->options;
    gs_push_intake *intake = gs_new(gs_push_intake, .view = view, .name = options->topic,
                                    .may_skip = options->skip_lost_pushes);
    gs_status status = gs_kafka_reader_open(options->kafka, options->topic, &intake->reader, err);
    return gs_hand_over(status, intake, free, out);
}

void gs_push_intake_close(gs_push_intake *intake)
{
    if (!intake)
        return;
    gs_kafka_reader_close(intake->reader);
    free(intake->starts.items);
    free(intake->gaps.items);
    free(intake);
}

/* ---- Comparing the topic with the log ---- */

/* The next entry, which is needed if the topic differs from what the log says of it. */
typedef struct {
    gs_reference_entry entry;
    gs_topic_position *position;
    gs_batch losses; /* kept among the rejects, so that they outlast the worker's log */
    bool is_new_topic, needed;
} pending_entry;

static gs_status compare_identity(const gs_push_intake *intake, const gs_kafka_topic *topic,
                                  pending_entry *next, gs_error *err)
{
    gs_topic_position *position = gs_reference_entry_topic(&next->entry, intake->name);
    next->is_new_topic = !position;
    if (!position) {
        position = gs_list_add(&next->entry.topics);
        *position = (gs_topic_position){.name = gs_strdup(intake->name)};
    }
    next->position = position;
    if (strcmp(position->id, topic->id) == 0)
        return GS_OK;
    if (strcmp(position->former_id, topic->id) == 0)
        return gs_fail(err, GS_UNAVAILABLE,
                       "Kafka topic \"%s\" is an older one than the table's other workers read; "
                       "do they all have the same brokers?",
                       intake->name);
    if (!next->is_new_topic)
        gs_rejects_add_without_kind(
            &next->losses, (gs_origin){intake->name, 0, 0}, (gs_bytes){0},
            "the topic was created again, and is read from its start; send again any "
            "push that no worker had read from the old one");
    memcpy(position->former_id, position->id, sizeof position->id);
    memcpy(position->id, topic->id, sizeof position->id);
    position->partitions.count = 0;
    return GS_OK;
}

static void keep_loss(const gs_push_intake *intake, int32_t partition, int64_t offset,
                      const char *loss, pending_entry *next)
{
    gs_rejects_add_without_kind(&next->losses, (gs_origin){intake->name, partition, offset},
                                (gs_bytes){0}, loss);
    next->needed = true;
}

static gs_status cross_gaps(const gs_push_intake *intake, int32_t partition, pending_entry *next,
                            gs_error *err)
{
    gs_source_offset *position = &next->position->partitions.items[partition], before = *position;
    gs_status status = gs_topic_gaps_cross(&intake->gaps, intake->name, partition, intake->may_skip,
                                           position, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "the metadata topic");
    if (!gs_source_offset_identical(*position, before))
        keep_loss(intake, partition, before.offset, err->message, next);
    return GS_OK;
}

static gs_status compare_partition(const gs_push_intake *intake, int32_t partition, int64_t first,
                                   int64_t end, pending_entry *next, gs_error *err)
{
    gs_topic_position *position = next->position;
    if ((size_t)partition == position->partitions.count) {
        *gs_list_add(&position->partitions) =
            gs_source_offset_at("", next->is_new_topic ? first : 0);
        next->needed = true;
    }
    gs_source_offset *at = &position->partitions.items[partition];
    /* The broker cannot verify a record that it has deleted. */
    if (at->epoch.next_offset < first)
        at->epoch = (gs_leader_epoch){0};
    if (at->offset >= first && at->offset <= end)
        return cross_gaps(intake, partition, next, err);
    char loss[160];
    if (at->offset < first)
        snprintf(loss, sizeof loss,
                 "%" PRId64 " pushes, from offset %" PRId64
                 ", were deleted before any worker had read them",
                 first - at->offset, at->offset);
    else
        snprintf(loss, sizeof loss,
                 "it was read to offset %" PRId64 " and now ends at %" PRId64
                 ", so the brokers have lost pushes",
                 at->offset, end);
    if (!intake->may_skip)
        return gs_fail(err, GS_FAILED,
                       "Kafka topic \"%s\", partition %d: %s. Run once with --skip-gap to "
                       "go on, and send them again",
                       intake->name, partition, loss);
    keep_loss(intake, partition, at->offset, loss, next);
    *at = gs_source_offset_at("", first);
    return GS_OK;
}

static gs_status compare_partitions(const gs_push_intake *intake, int32_t count,
                                    pending_entry *next, gs_error *err)
{
    rd_kafka_t *client = gs_kafka_reader_client(intake->reader);
    int64_t *first = gs_alloc(2 * (size_t)count, sizeof *first), *end = first + count;
    gs_status status =
        gs_kafka_offsets_at(client, intake->name, count, RD_KAFKA_OFFSET_BEGINNING, first, err);
    if (status == GS_OK)
        status = gs_kafka_offsets_at(client, intake->name, count, RD_KAFKA_OFFSET_END, end, err);
    for (int32_t i = 0; status == GS_OK && i < count; i++)
        status = compare_partition(intake, i, first[i], end[i], next, err);
    free(first);
    return status;
}

static gs_status start_reader(gs_push_intake *intake, const gs_topic_position *position,
                              int32_t count, gs_error *err)
{
    int64_t *offsets = gs_alloc((size_t)count, sizeof *offsets);
    intake->starts.count = intake->gaps.count = 0;
    for (int32_t i = 0; i < count; i++) {
        gs_source_offset at = position->partitions.items[i];
        offsets[i] = gs_source_offset_read_until(at);
        *gs_list_add(&intake->starts) = (partition_start){at, at.epoch.next_offset > 0};
    }
    gs_status status = gs_kafka_reader_start(intake->reader, offsets, count, err);
    for (int32_t i = 0; status == GS_OK && i < count; i++)
        if (intake->starts.items[i].is_unverified)
            status = gs_kafka_reader_verify(intake->reader, i, offsets[i],
                                            position->partitions.items[i].epoch.number, err);
    free(offsets);
    return status;
}

/* The view is read before the topic, so that it cannot be ahead of what the brokers said. */
static gs_status start_reading(gs_push_intake *intake, const gs_kafka_topic *topic, gs_error *err)
{
    gs_reference_view *view = intake->view;
    pending_entry next = {.entry = gs_reference_entry_after(&view->entry)};
    gs_status status = compare_identity(intake, topic, &next, err);
    if (status == GS_OK)
        status = compare_partitions(intake, topic->partitions, &next, err);
    if (status == GS_OK && next.needed)
        status = gs_reference_log_commit(view->log, &view->entry, &next.entry, &(gs_batch){0},
                                         &next.losses, err);
    if (status == GS_OK) {
        gs_push_warn_of_rejects(&next.losses);
        status = start_reader(intake, next.position, topic->partitions, err);
    }
    if (status == GS_OK && next.needed)
        gs_reference_view_move_to(view, &next.entry, view->snapshot);
    if (status == GS_OK)
        intake->reading = *topic;
    gs_batch_free(&next.losses);
    gs_reference_entry_free(&next.entry);
    return status;
}

static bool is_reading(const gs_push_intake *intake, const gs_kafka_topic *topic)
{
    return intake->reading.partitions == topic->partitions &&
           strcmp(intake->reading.id, topic->id) == 0;
}

static gs_status describe(gs_push_intake *intake, gs_kafka_topic *topic, gs_error *err)
{
    gs_status status =
        gs_kafka_describe(gs_kafka_reader_client(intake->reader), intake->name, topic, err);
    intake->checked_ms = gs_monotonic_ms();
    if (status == GS_NOT_FOUND && !intake->is_absent)
        gs_log(GS_LOG_WARNING, "the metadata topic \"%s\" does not exist; going on until it does",
               intake->name);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return status;
    intake->is_absent = status == GS_NOT_FOUND;
    if (intake->is_absent)
        *topic = intake->reading = (gs_kafka_topic){0};
    return GS_OK;
}

/* Starts the reader if it has not been, or if the topic has grown or been created again. */
static gs_status check_topic(gs_push_intake *intake, gs_error *err)
{
    gs_status status;
    do {
        gs_kafka_topic topic;
        status = gs_reference_view_catch_up(intake->view, err);
        if (status == GS_OK)
            status = describe(intake, &topic, err);
        if (status == GS_OK && !is_reading(intake, &topic))
            status = start_reading(intake, &topic, err);
    } while (status == GS_CONFLICT);
    return status;
}

/* ---- Reading ---- */

/* Messages do not carry their topic's id, so it is checked after they have been read. */
static gs_status commit_messages(gs_push_intake *intake, const gs_kafka_messages *messages,
                                 gs_error *err)
{
    gs_kafka_topic topic;
    gs_status status = describe(intake, &topic, err);
    if (status != GS_OK || intake->is_absent)
        return status;
    if (!is_reading(intake, &topic)) {
        intake->reading.partitions = 0;
        return GS_OK;
    }
    do {
        status = gs_reference_view_catch_up(intake->view, err);
        if (status == GS_OK)
            status = gs_reference_view_commit_pushes(intake->view, topic.id, messages, err);
    } while (status == GS_CONFLICT);
    return status;
}

/* The broker reports truncation relative to the reader's position, which may differ from the log's
 * by now. The gap is therefore noted against the reader's start, and counts only once a reader that
 * has read nothing meets it. */
static gs_status note_gap(gs_push_intake *intake, const rd_kafka_message_t *error, gs_error *err)
{
    const gs_topic_position *position =
        gs_reference_entry_topic(&intake->view->entry, intake->name);
    int32_t partition = error->partition, count = intake->reading.partitions;
    int64_t *ends = gs_alloc((size_t)count, sizeof *ends);
    gs_status status = gs_kafka_offsets_at(gs_kafka_reader_client(intake->reader), intake->name,
                                           count, RD_KAFKA_OFFSET_END, ends, err);
    gs_partition_reading reading = {intake->name, partition,
                                    gs_kafka_is_damage(error)
                                        ? position->partitions.items[partition]
                                        : intake->starts.items[partition].position,
                                    ends[partition]};
    free(ends);
    if (status != GS_OK)
        return status;
    return gs_topic_gaps_note(&intake->gaps, intake->view->options->kafka, reading, error, err);
}

/* The pushes before a gap are taken in, and the reader's next start reports the gap. */
static gs_status read_batch(gs_push_intake *intake, gs_error *err)
{
    gs_kafka_messages messages = {0};
    gs_status status = gs_kafka_reader_take(intake->reader, &messages, err);
    const rd_kafka_message_t *last = status == GS_OK ? NULL : messages.items[messages.count - 1];
    bool ends_at_gap =
        last && (gs_kafka_is_damage(last) || gs_kafka_is_truncation(last, &(int64_t){0}));
    gs_kafka_messages sound = {messages.items, messages.count - ends_at_gap, 0};
    if (ends_at_gap || (status == GS_OK && sound.count > 0))
        status = commit_messages(intake, &sound, err);
    for (size_t i = 0; i < sound.count && status == GS_OK; i++)
        intake->starts.items[sound.items[i]->partition].is_unverified = false;
    if (status == GS_OK && ends_at_gap && intake->reading.partitions > 0)
        status = note_gap(intake, last, err);
    if (ends_at_gap)
        intake->reading.partitions = 0;
    gs_kafka_messages_free(&messages);
    return status;
}

gs_status gs_push_intake_step(gs_push_intake *intake, gs_error *err)
{
    bool is_due = gs_monotonic_ms() - intake->checked_ms >= CHECK_EVERY_MS;
    gs_status status = GS_OK;
    if (is_due || (intake->reading.partitions == 0 && !intake->is_absent))
        status = check_topic(intake, err);

    if (status == GS_OK && intake->is_absent)
        gs_sleep_ms(WAIT_FOR_TOPIC_MS);
    else if (status == GS_OK)
        status = read_batch(intake, err);
    if (status != GS_OK)
        intake->reading.partitions = 0;
    return status;
}

static bool is_behind(const gs_push_intake *intake, const gs_kafka_topic *topic,
                      const int64_t *ends)
{
    const gs_topic_position *position =
        gs_reference_entry_topic(&intake->view->entry, intake->name);
    if (intake->is_absent || strcmp(position->id, topic->id) != 0)
        return false;
    /* A gap that has been found is reported when the reader is started. */
    if (intake->reading.partitions < topic->partitions)
        return true;
    for (int32_t i = 0; i < topic->partitions; i++)
        if (position->partitions.items[i].offset < ends[i] || intake->starts.items[i].is_unverified)
            return true;
    return false;
}

gs_status gs_push_intake_catch_up(gs_push_intake *intake, gs_error *err)
{
    gs_status status = check_topic(intake, err);
    if (status != GS_OK)
        intake->reading.partitions = 0;
    if (status != GS_OK || intake->is_absent)
        return status;
    gs_kafka_topic topic = intake->reading;
    int64_t *ends = gs_alloc((size_t)topic.partitions, sizeof *ends);
    status = gs_kafka_offsets_at(gs_kafka_reader_client(intake->reader), intake->name,
                                 topic.partitions, RD_KAFKA_OFFSET_END, ends, err);
    while (status == GS_OK && is_behind(intake, &topic, ends))
        status = gs_push_intake_step(intake, err);
    free(ends);
    /* --skip-gap covers only the gap that the operator was told of, not later ones. */
    intake->may_skip &= status != GS_OK;
    return status;
}
