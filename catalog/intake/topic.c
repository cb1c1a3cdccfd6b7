#include "catalog/intake/topic.h"

#include "catalog/intake/batch.h"
#include "core/json.h"
#include "core/log.h"
#include "io/kafka/group.h"
#include "io/kafka/loss.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    BATCH_MESSAGES = 500
};

struct gs_intake_topic {
    const gs_catalog_intake *intake;
    const char *name;
    gs_kafka_options kafka;
    gs_kafka_group *group;
    gs_kafka_topic about;
    rd_kafka_topic_partition_list_t *held; /* NULL until the next seek */
};

gs_status gs_intake_topic_open(const gs_catalog_intake *intake,
                               const gs_intake_topic_options *options, gs_intake_topic **out,
                               gs_error *err)
{
    *out = gs_alloc(1, sizeof **out);
    **out = (gs_intake_topic){.intake = intake, .name = options->name, .kafka = options->kafka};
    char *name = (char *)options->name;
    return gs_kafka_group_join(&options->kafka, options->group, &(gs_strings){&name, 1, 1}, false,
                               &(*out)->group, err);
}

static void release_partitions(gs_intake_topic *topic)
{
    if (topic->held)
        rd_kafka_topic_partition_list_destroy(topic->held);
    topic->held = NULL;
}

void gs_intake_topic_close(gs_intake_topic *topic)
{
    if (!topic)
        return;
    release_partitions(topic);
    gs_kafka_group_leave(topic->group);
    free(topic);
}

bool gs_intake_topic_holds(const gs_intake_topic *topic, const char *provider)
{
    return topic->held &&
           rd_kafka_topic_partition_list_find(
               topic->held, topic->name,
               (int32_t)(XXH64(provider, strlen(provider), 0) % (uint64_t)topic->about.partitions));
}

/* A topic that is made again has another id, and so starts from its beginning. */
static char *offset_id(const gs_intake_topic *topic, int32_t partition)
{
    return gs_format("%s %s %" PRId32, topic->name, topic->about.id, partition);
}

/* How far a partition has been read. */
typedef struct {
    int64_t next;         /* -1 if nothing has been */
    int32_t leader_epoch; /* of the message before `next`; -1 if unknown */
} position;

static json_t *position_to_json(position at)
{
    return json_pack("{sI si}", "next", (json_int_t)at.next, "epoch", at.leader_epoch);
}

static gs_status read_position(const gs_intake_topic *topic, int32_t partition, position *out,
                               gs_error *err)
{
    char *id = offset_id(topic, partition);
    json_t *stored;
    gs_status status = gs_state_get(topic->intake->catalog, GS_PUSH_OFFSET, id, &stored, err);
    *out =
        (position){stored ? gs_json_int(stored, "next") : -1,
                   json_object_get(stored, "epoch") ? (int32_t)gs_json_int(stored, "epoch") : -1};
    json_decref(stored);
    free(id);
    return status;
}

/* What the brokers have lost cannot be had, so the loss is stored as a reject and reading goes on.
 */
static position cross_gap(const gs_intake_topic *topic, int32_t partition, position after,
                          const gs_error *loss, gs_intake_batch *losses)
{
    char *id = offset_id(topic, partition);
    gs_log(GS_LOG_ERROR, "%s: %s", topic->name, loss->message);
    gs_intake_batch_reject(losses, (gs_submitter){NULL, topic->name}, (gs_bytes){0}, loss->message);
    gs_intake_batch_set(losses, GS_PUSH_OFFSET, id, position_to_json(after));
    free(id);
    return after;
}

static gs_status find_offset(gs_intake_topic *topic, rd_kafka_topic_partition_t *partition,
                             int64_t earliest, int64_t end, gs_intake_batch *losses, gs_error *err)
{
    position at;
    gs_error loss;
    gs_status status = read_position(topic, partition->partition, &at, err);
    if (at.next >= 0 && at.next < earliest) {
        gs_error_set(&loss,
                     "offsets %" PRId64 " to %" PRId64 " of partition %" PRId32
                     " expired before they were read; their providers must push them again",
                     at.next, earliest - 1, partition->partition);
        at = cross_gap(topic, partition->partition, (position){earliest, -1}, &loss, losses);
    } else if (at.next > end) {
        gs_error_set(&loss,
                     "partition %" PRId32 " was read to offset %" PRId64 " and now ends at %" PRId64
                     ", so the brokers have lost messages; their providers must push them again",
                     partition->partition, at.next, end);
        /* Without an epoch, there is no telling how far back the log was cut. */
        position after = {at.leader_epoch < 0 ? earliest : end, at.leader_epoch};
        at = cross_gap(topic, partition->partition, after, &loss, losses);
    }
    partition->offset = GS_MIN(GS_MAX(at.next, earliest), end);
    /* Given an epoch, librdkafka checks whether the log was truncated before this offset. */
    rd_kafka_topic_partition_set_leader_epoch(partition, at.leader_epoch);
    return status;
}

static gs_status find_ends(const gs_intake_topic *topic, int64_t which, int64_t **out,
                           gs_error *err)
{
    *out = gs_alloc((size_t)topic->about.partitions, sizeof **out);
    return gs_kafka_offsets_at(gs_kafka_group_client(topic->group), topic->name,
                               topic->about.partitions, which, *out, err);
}

static gs_status seek(gs_intake_topic *topic, gs_error *err)
{
    rd_kafka_t *client = gs_kafka_group_client(topic->group);
    gs_kafka_group_pause(topic->group);
    gs_status status = gs_kafka_describe(client, topic->name, &topic->about, err);
    if (status == GS_OK)
        status = gs_catalog_refresh(topic->intake->catalog, err);
    if (status != GS_OK)
        return status;

    int64_t *earliest, *ends = NULL;
    rd_kafka_topic_partition_list_t *held = gs_kafka_group_partitions(topic->group);
    gs_intake_batch losses = {.intake = topic->intake};
    status = find_ends(topic, RD_KAFKA_OFFSET_BEGINNING, &earliest, err);
    if (status == GS_OK)
        status = find_ends(topic, RD_KAFKA_OFFSET_END, &ends, err);
    for (int i = 0; i < held->cnt && status == GS_OK; i++) {
        int32_t number = held->elems[i].partition;
        status =
            number < topic->about.partitions
                ? find_offset(topic, &held->elems[i], earliest[number], ends[number], &losses, err)
                : gs_fail(err, GS_UNAVAILABLE, "its partitions are changing");
    }
    if (status == GS_OK)
        status = gs_intake_batch_commit(&losses, err);
    if (status == GS_OK)
        status = gs_kafka_group_seek(topic->group, held, err);
    topic->held = held;
    gs_intake_batch_free(&losses);
    free(ends);
    free(earliest);
    return status;
}

static gs_status add_message(gs_intake_topic *topic, gs_intake_batch *batch, json_t *offsets,
                             const rd_kafka_message_t *message, gs_error *err)
{
    gs_status status = gs_intake_batch_add_message(batch, topic->name, message, err);
    if (status != GS_OK)
        return status;
    char *id = offset_id(topic, message->partition);
    json_object_set_new(
        offsets, id,
        position_to_json((position){message->offset + 1, rd_kafka_message_leader_epoch(message)}));
    free(id);
    return GS_OK;
}

static gs_status commit(gs_intake_batch *batch, json_t *offsets, gs_error *err)
{
    const char *id;
    json_t *offset;
    json_object_foreach(offsets, id, offset)
        gs_intake_batch_set(batch, GS_PUSH_OFFSET, id, json_incref(offset));
    json_object_clear(offsets);
    if (batch->rejects)
        gs_log(GS_LOG_WARNING,
               "rejected %zu pushed records; \"geosluice catalog rejects\" lists them",
               json_array_size(batch->rejects));
    return gs_intake_batch_commit(batch, err);
}

static gs_status note_damage(const gs_intake_topic *topic, const rd_kafka_message_t *error,
                             position at, gs_intake_batch *losses, gs_error *err)
{
    int64_t *ends, end = 0, first = GS_MAX(error->offset, at.next);
    gs_status status = find_ends(topic, RD_KAFKA_OFFSET_END, &ends, err);
    if (status == GS_OK)
        status = gs_kafka_damage_end(&topic->kafka, topic->name, error->partition, error->offset,
                                     ends[error->partition], &end, err);
    free(ends);
    if (status != GS_OK || end <= first)
        return status;
    gs_error loss;
    gs_error_set(&loss,
                 "offsets %" PRId64 " to %" PRId64 " of partition %" PRId32
                 " are damaged on the broker; their providers must push them again",
                 first, end - 1, error->partition);
    cross_gap(topic, error->partition, (position){end, -1}, &loss, losses);
    return GS_OK;
}

static void note_truncation(const gs_intake_topic *topic, int32_t partition, int64_t diverges_at,
                            position at, gs_intake_batch *losses)
{
    gs_error loss;
    if (diverges_at < 0)
        gs_error_set(&loss,
                     "the log of partition %" PRId32
                     " is older than the one that was read, as after "
                     "a restore; providers must push again what now lies before offset %" PRId64,
                     partition, at.next);
    else
        gs_error_set(&loss,
                     "partition %" PRId32 " was truncated from offset %" PRId64 " to %" PRId64
                     ", as by an unclean election; providers must push again what it lost unread",
                     partition, at.next, diverges_at);
    cross_gap(topic, partition, (position){diverges_at < 0 ? at.next : diverges_at, -1}, &loss,
              losses);
}

/* Call when all that came before `error` has been committed. */
static gs_status recover(gs_intake_topic *topic, const rd_kafka_message_t *error, gs_error *err)
{
    int64_t diverges_at;
    bool is_truncation = gs_kafka_is_truncation(error, &diverges_at);
    if (!is_truncation && !gs_kafka_is_damage(error))
        return gs_fail(err, GS_UNAVAILABLE, "%s", rd_kafka_message_errstr(error));
    position at;
    gs_intake_batch losses = {.intake = topic->intake};
    gs_status status = read_position(topic, error->partition, &at, err);
    if (status == GS_OK && is_truncation)
        note_truncation(topic, error->partition, diverges_at, at, &losses);
    else if (status == GS_OK)
        status = note_damage(topic, error, at, &losses, err);
    if (status == GS_OK)
        status = gs_intake_batch_commit(&losses, err);
    gs_intake_batch_free(&losses);
    gs_kafka_group_require_seek(topic->group);
    return status;
}

static gs_status consume(gs_intake_topic *topic, gs_error *err)
{
    rd_kafka_message_t *messages[BATCH_MESSAGES];
    size_t count = gs_kafka_group_poll(topic->group, messages, BATCH_MESSAGES);
    gs_intake_batch batch = {.intake = topic->intake};
    json_t *offsets = json_object();

    /* A provider may have been registered a moment ago. */
    gs_status status = count > 0 ? gs_catalog_refresh(topic->intake->catalog, err) : GS_OK;
    const rd_kafka_message_t *error = NULL;
    for (size_t i = 0; i < count && status == GS_OK && !error; i++) {
        if (!messages[i]->err)
            status = add_message(topic, &batch, offsets, messages[i], err);
        else if (messages[i]->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            error = messages[i];
        if (status == GS_OK && gs_intake_batch_is_full(&batch))
            status = commit(&batch, offsets, err);
    }
    if (status == GS_OK)
        status = commit(&batch, offsets, err);
    if (status == GS_OK && error)
        status = recover(topic, error, err);
    for (size_t i = 0; i < count; i++)
        rd_kafka_message_destroy(messages[i]);
    gs_intake_batch_free(&batch);
    json_decref(offsets);
    return status;
}

gs_status gs_intake_topic_step(gs_intake_topic *topic, gs_error *err)
{
    gs_status status =
        gs_kafka_group_needs_seek(topic->group) ? seek(topic, err) : consume(topic, err);
    if (status != GS_OK)
        gs_kafka_group_require_seek(topic->group);
    if (gs_kafka_group_needs_seek(topic->group))
        release_partitions(topic);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "the topic %s", topic->name);
}
