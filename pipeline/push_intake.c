#include "pipeline/push_intake.h"

#include "core/clock.h"
#include "core/log.h"
#include "ingest/harvest.h"
#include "io/kafka_reader.h"
#include "pipeline/push_entry.h"
#include "pipeline/reference_rows.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CHECK_EVERY_MS = 500,
    WAIT_FOR_TOPIC_MS = 100,
};

struct gs_intake {
    gs_view *view;
    const char *name;
    gs_kafka_reader *reader;
    gs_kafka_topic reading; /* no partitions while the reader has to be started */
    int64_t checked_ms;
    bool is_absent, may_skip;
};

gs_status gs_intake_open(gs_view *view, gs_intake **out, gs_error *err)
{
    const gs_reference_options *options = view->options;
    gs_intake *intake = gs_alloc(1, sizeof *intake);
    *intake =
        (gs_intake){.view = view, .name = options->topic, .may_skip = options->skip_lost_pushes};
    gs_status status = gs_kafka_reader_open(options->kafka, options->topic, &intake->reader, err);
    if (status != GS_OK)
        free(intake);
    *out = status == GS_OK ? intake : NULL;
    return status;
}

void gs_intake_close(gs_intake *intake)
{
    if (!intake)
        return;
    gs_kafka_reader_close(intake->reader);
    free(intake);
}

/* ---- Holding the topic against the record ---- */

/* The next entry, if the topic is not as the record has it. */
typedef struct {
    gs_entry entry;
    gs_topic_position *position;
    gs_batch losses; /* kept among the rejects, so that they outlast the worker's log */
    bool is_first_sight, needed;
} survey;

static gs_status compare_identity(const gs_intake *intake, const gs_kafka_topic *topic,
                                  survey *next, gs_error *err)
{
    gs_topic_position *position = gs_entry_topic(&next->entry, intake->name);
    next->is_first_sight = !position;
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
    if (!next->is_first_sight)
        gs_rejects_add_without_kind(
            &next->losses, (gs_origin){intake->name, 0, 0}, (gs_bytes){0},
            "the topic was created again, and is read from its start; send again any "
            "push that no worker had read from the old one");
    memcpy(position->former_id, position->id, sizeof position->id);
    memcpy(position->id, topic->id, sizeof position->id);
    position->offsets.count = 0;
    return GS_OK;
}

static gs_status compare_partition(const gs_intake *intake, int32_t partition, int64_t first,
                                   int64_t end, survey *next, gs_error *err)
{
    gs_topic_position *position = next->position;
    if ((size_t)partition == position->offsets.count) {
        *gs_list_add(&position->offsets) = next->is_first_sight ? first : 0;
        next->needed = true;
    }
    int64_t *offset = &position->offsets.items[partition];
    if (*offset >= first && *offset <= end)
        return GS_OK;
    char loss[160];
    if (*offset < first)
        snprintf(loss, sizeof loss,
                 "%" PRId64 " pushes, from offset %" PRId64
                 ", were deleted before any worker had read them",
                 first - *offset, *offset);
    else
        snprintf(loss, sizeof loss,
                 "it was read to offset %" PRId64 " and now ends at %" PRId64
                 ", so the brokers have lost pushes",
                 *offset, end);
    if (!intake->may_skip)
        return gs_fail(err, GS_FAILED,
                       "Kafka topic \"%s\", partition %d: %s. Run once with --skip-gap to "
                       "go on, and send them again",
                       intake->name, partition, loss);
    gs_rejects_add_without_kind(&next->losses, (gs_origin){intake->name, partition, *offset},
                                (gs_bytes){0}, loss);
    *offset = first;
    next->needed = true;
    return GS_OK;
}

static gs_status compare_partitions(const gs_intake *intake, int32_t count, survey *next,
                                    gs_error *err)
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

/* The view is read before the topic, so that it cannot be ahead of what the brokers said. */
static gs_status start_reading(gs_intake *intake, const gs_kafka_topic *topic, gs_error *err)
{
    gs_view *view = intake->view;
    survey next = {.entry = gs_entry_after(&view->entry)};
    gs_status status = compare_identity(intake, topic, &next, err);
    if (status == GS_OK)
        status = compare_partitions(intake, topic->partitions, &next, err);
    if (status == GS_OK && next.needed)
        status = gs_record_commit(view->record, &view->entry, &next.entry, &(gs_batch){0},
                                  &next.losses, err);
    if (status == GS_OK) {
        gs_push_warn_of_rejects(&next.losses);
        status = gs_kafka_reader_start(intake->reader, next.position->offsets.items,
                                       topic->partitions, err);
    }
    if (status == GS_OK && next.needed)
        gs_view_move_to(view, &next.entry, view->atlas);
    if (status == GS_OK)
        intake->reading = *topic;
    gs_batch_free(&next.losses);
    gs_entry_free(&next.entry);
    return status;
}

static bool is_reading(const gs_intake *intake, const gs_kafka_topic *topic)
{
    return intake->reading.partitions == topic->partitions &&
           strcmp(intake->reading.id, topic->id) == 0;
}

static gs_status describe(gs_intake *intake, gs_kafka_topic *topic, gs_error *err)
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
static gs_status check_topic(gs_intake *intake, gs_error *err)
{
    gs_status status;
    do {
        gs_kafka_topic topic;
        status = gs_view_catch_up(intake->view, err);
        if (status == GS_OK)
            status = describe(intake, &topic, err);
        if (status == GS_OK && !is_reading(intake, &topic))
            status = start_reading(intake, &topic, err);
    } while (status == GS_CONFLICT);
    return status;
}

/* ---- Reading ---- */

/* Messages do not say which incarnation of the topic they came from, so that is asked afterwards.
 */
static gs_status take_in(gs_intake *intake, const gs_kafka_messages *messages, gs_error *err)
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
        status = gs_view_catch_up(intake->view, err);
        if (status == GS_OK)
            status = gs_view_commit_pushes(intake->view, topic.id, messages, err);
    } while (status == GS_CONFLICT);
    return status;
}

gs_status gs_intake_step(gs_intake *intake, gs_error *err)
{
    bool is_due = gs_monotonic_ms() - intake->checked_ms >= CHECK_EVERY_MS;
    gs_status status = GS_OK;
    if (is_due || (intake->reading.partitions == 0 && !intake->is_absent))
        status = check_topic(intake, err);

    gs_kafka_messages messages = {0};
    if (status == GS_OK && intake->is_absent)
        gs_sleep_ms(WAIT_FOR_TOPIC_MS);
    else if (status == GS_OK)
        status = gs_kafka_reader_take(intake->reader, &messages, err);
    if (status == GS_OK && messages.count > 0)
        status = take_in(intake, &messages, err);
    if (status != GS_OK)
        intake->reading.partitions = 0;
    gs_kafka_messages_free(&messages);
    return status;
}

static bool is_behind(const gs_intake *intake, const gs_kafka_topic *topic, const int64_t *ends)
{
    const gs_topic_position *position = gs_entry_topic(&intake->view->entry, intake->name);
    if (intake->is_absent || strcmp(position->id, topic->id) != 0)
        return false;
    for (int32_t i = 0; i < topic->partitions; i++)
        if (position->offsets.items[i] < ends[i])
            return true;
    return false;
}

gs_status gs_intake_catch_up(gs_intake *intake, gs_error *err)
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
        status = gs_intake_step(intake, err);
    free(ends);
    /* Leave to skip is for the gap that the operator was told of, and no later one. */
    intake->may_skip &= status != GS_OK;
    return status;
}
