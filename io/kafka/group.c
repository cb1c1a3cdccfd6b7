#include "io/kafka/group.h"

#include "core/clock.h"
#include "core/parallel.h"

#include <stdio.h>
#include <string.h>

enum {
    IDLE_WAIT_MS = 500,
    GATHERING_MS = 50,
    BRIEF_GATHERING_MS = 5,
    SEEK_TIMEOUT_MS = 3000,
    STOPPED_FOR_GOOD_MS = 3000,
    LEAVE_TIMEOUT_MS = 3000,

    POLL_BYTES = 4 << 20,
    QUEUE_BYTES = 64 << 20,
    QUEUES_IN_MEMORY_LIMIT = 24,
};

#define BRIEF_FETCH_WAIT_MS "10"

struct gs_kafka_group {
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    gs_fetch_limit *fetch_limit;
    rd_kafka_topic_partition_list_t *topics;
    int gathering_ms;
    bool is_static, needs_seek, has_joined;
    rd_kafka_topic_partition_list_t *sought; /* at the last seek */
    int64_t stopped_since_ms; /* 0 unless the last seek found a partition that is not fetched */

    /* A rebalance that the group has announced and that we have not yet acted on. */
    rd_kafka_topic_partition_list_t *moving;
    bool moving_to_us;
};

static void finish_rebalance(gs_kafka_group *group)
{
    rd_kafka_topic_partition_list_t *moving = group->moving;
    if (!moving)
        return;
    group->moving = NULL;
    /* These wait for their seek at the beginning. If a seek overtakes librdkafka's look-up of this
     * offset, it looks again and goes there after all. From the beginning that only repeats
     * messages, which shows; from the end it would skip them unseen. */
    for (int i = 0; i < moving->cnt; i++)
        moving->elems[i].offset = RD_KAFKA_OFFSET_BEGINNING;

    /* A refusal means that the group has moved on, and another rebalance follows. */
    const char *protocol = rd_kafka_rebalance_protocol(group->client);
    if (!protocol || strcmp(protocol, "COOPERATIVE") != 0)
        rd_kafka_assign(group->client, group->moving_to_us ? moving : NULL);
    else if (group->moving_to_us)
        rd_kafka_error_destroy(rd_kafka_incremental_assign(group->client, moving));
    else
        rd_kafka_error_destroy(rd_kafka_incremental_unassign(group->client, moving));
    group->has_joined |= group->moving_to_us;
    rd_kafka_topic_partition_list_destroy(moving);
}

/* This runs in the middle of a poll whose messages the owner has not seen, so it only takes note.
 */
static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *partitions, void *context)
{
    gs_kafka_group *group = context;
    finish_rebalance(group);
    group->moving = rd_kafka_topic_partition_list_copy(partitions);
    group->moving_to_us = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    group->needs_seek = true;
    /* Without the second, the poll would go on to wait out its whole timeout. */
    rd_kafka_yield(client);
    rd_kafka_queue_yield(group->queue);
}

static gs_status subscribe(gs_kafka_group *group, const gs_strings *topics, gs_error *err)
{
    rd_kafka_poll_set_consumer(group->client);
    group->queue = rd_kafka_queue_get_consumer(group->client);
    group->topics = rd_kafka_topic_partition_list_new((int)topics->count);
    for (size_t i = 0; i < topics->count; i++)
        rd_kafka_topic_partition_list_add(group->topics, topics->items[i], RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(group->client, group->topics);
    return code ? gs_fail(err, GS_BAD_CONFIG, "cannot subscribe to the Kafka topics: %s",
                          rd_kafka_err2str(code))
                : GS_OK;
}

/* A cooperative rebalance moves a partition in two rounds. A static member that restarts between
 * them starts no second round, and the partition is then nobody's. */
static const char *safe_strategy(bool is_static)
{
    return is_static ? "roundrobin" : "cooperative-sticky";
}

gs_status gs_kafka_group_join(const gs_kafka_options *options, const char *name,
                              const gs_strings *topics, bool until_end, gs_kafka_group **out,
                              gs_error *err)
{
    bool is_static = gs_kafka_property_value(options, "group.instance.id");
    char queue_kbytes[24];
    snprintf(queue_kbytes, sizeof queue_kbytes, "%zu",
             GS_MIN(gs_memory_limit_bytes() / QUEUES_IN_MEMORY_LIMIT, (size_t)QUEUE_BYTES) >> 10);
    gs_kafka_property defaults[] = {
        {"group.id", name},
        {"queued.max.messages.kbytes", queue_kbytes},
        {GS_METADATA_REFRESH_PROPERTY, GS_METADATA_REFRESH_MS},
        {"fetch.wait.max.ms", until_end ? BRIEF_FETCH_WAIT_MS : GS_FETCH_WAIT_MS},
        /* Under the newer protocol the brokers decide the rest, and librdkafka refuses them. */
        {"partition.assignment.strategy", safe_strategy(is_static)},
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "2000"},
        {0},
    };
    const char *protocol = gs_kafka_property_value(options, "group.protocol");
    if (protocol && strcmp(protocol, "classic") != 0)
        defaults[4].name = NULL;

    gs_kafka_group *group = gs_alloc(1, sizeof *group);
    group->is_static = is_static;
    group->gathering_ms = until_end ? BRIEF_GATHERING_MS : GATHERING_MS;
    group->needs_seek = true;
    rd_kafka_conf_t *conf;
    gs_status status = gs_kafka_configure(options, RD_KAFKA_CONSUMER, defaults, &conf, err);
    if (status == GS_OK) {
        group->fetch_limit = gs_fetch_limit_attach(options, conf);
        rd_kafka_conf_set_opaque(conf, group);
        rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
        status = gs_kafka_start(RD_KAFKA_CONSUMER, conf, &group->client, err);
    }
    if (status == GS_OK)
        status = subscribe(group, topics, err);
    return gs_hand_over(status, group, gs_kafka_group_leave, out);
}

static void serve_membership(gs_kafka_group *group, int timeout_ms)
{
    rd_kafka_message_t *unwanted;
    while ((unwanted = rd_kafka_consumer_poll(group->client, timeout_ms)))
        rd_kafka_message_destroy(unwanted);
    finish_rebalance(group);
}

/* librdkafka 2.14 closes a cooperative member that has no partition without telling the broker, and
 * the next rebalance then waits for its session to end. Unsubscribing does tell the broker. A
 * static member is meant to keep its place. */
static void unsubscribe_if_idle(gs_kafka_group *group)
{
    rd_kafka_topic_partition_list_t *partitions = gs_kafka_group_partitions(group);
    if (partitions->cnt == 0 && !group->is_static)
        rd_kafka_unsubscribe(group->client);
    rd_kafka_topic_partition_list_destroy(partitions);
}

void gs_kafka_group_leave(gs_kafka_group *group)
{
    if (!group)
        return;
    /* First, since the client's end waits for the partitions that a list holds. */
    if (group->sought)
        rd_kafka_topic_partition_list_destroy(group->sought);
    if (group->topics)
        rd_kafka_topic_partition_list_destroy(group->topics);
    if (group->client) {
        unsubscribe_if_idle(group);
        /* Leaving spares the others a wait for our session to end, but is not worth an outage. */
        rd_kafka_error_destroy(rd_kafka_consumer_close_queue(group->client, group->queue));
        int64_t until_ms = gs_monotonic_ms() + LEAVE_TIMEOUT_MS;
        while (!rd_kafka_consumer_closed(group->client) && gs_monotonic_ms() < until_ms)
            serve_membership(group, 2);
        rd_kafka_queue_destroy(group->queue);
        gs_kafka_close(group->client);
    }
    free(group);
}

rd_kafka_t *gs_kafka_group_client(const gs_kafka_group *group)
{
    return group->client;
}

bool gs_kafka_group_needs_seek(const gs_kafka_group *group)
{
    return group->needs_seek;
}

void gs_kafka_group_require_seek(gs_kafka_group *group)
{
    group->needs_seek = true;
}

bool gs_kafka_group_has_joined(const gs_kafka_group *group)
{
    return group->has_joined;
}

static bool has_slipped_back(const gs_kafka_group *group, rd_kafka_message_t **messages,
                             size_t count)
{
    const rd_kafka_message_t *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_message_t *message = messages[i];
        if (message->err ||
            (previous && message->rkt == previous->rkt &&
             message->partition == previous->partition && message->offset > previous->offset))
            continue;
        const rd_kafka_topic_partition_t *sought = rd_kafka_topic_partition_list_find(
            group->sought, rd_kafka_topic_name(message->rkt), message->partition);
        if (sought && message->offset < sought->offset)
            return true;
        previous = message;
    }
    return false;
}

static size_t take(gs_kafka_group *group, int wait_ms, rd_kafka_message_t **messages,
                   size_t capacity)
{
    if (group->needs_seek)
        return 0;
    ssize_t count = rd_kafka_consume_batch_queue(group->queue, wait_ms, messages, capacity);
    return (size_t)GS_MAX(count, 0);
}

/* librdkafka counts messages and not bytes, so they are taken in steps that grow while they are
 * seen to be small. */
static size_t gather(gs_kafka_group *group, rd_kafka_message_t **messages, size_t capacity)
{
    /* A call waits until it is full. So the long wait, which spares wake-ups, is for one alone. */
    size_t count = 0, bytes = 0, wanted = 1, taken = take(group, IDLE_WAIT_MS, messages, wanted);
    int64_t until_ms = gs_monotonic_ms() + group->gathering_ms;
    while (taken > 0) {
        for (size_t end = count + taken; count < end; count++)
            bytes += gs_kafka_message_size(messages[count]);
        if (taken < wanted || count == capacity || bytes >= POLL_BYTES)
            break;
        size_t fitting = 1 + (POLL_BYTES - bytes) * count / bytes;
        wanted = GS_MIN(GS_MIN(capacity - count, 8 * count), fitting);
        taken = take(group, (int)GS_MAX(until_ms - gs_monotonic_ms(), 0), messages + count, wanted);
    }
    gs_fetch_limit_observe(group->fetch_limit, group->queue, count, bytes);
    return count;
}

size_t gs_kafka_group_poll(gs_kafka_group *group, rd_kafka_message_t **messages, size_t capacity)
{
    size_t count = gather(group, messages, capacity);
    if (!has_slipped_back(group, messages, count))
        return count;
    group->needs_seek = true;
    while (count > 0)
        rd_kafka_message_destroy(messages[--count]);
    return 0;
}

rd_kafka_topic_partition_list_t *gs_kafka_group_partitions(gs_kafka_group *group)
{
    finish_rebalance(group);
    rd_kafka_topic_partition_list_t *partitions = NULL;
    rd_kafka_assignment(group->client, &partitions);
    return partitions ? partitions : rd_kafka_topic_partition_list_new(0);
}

void gs_kafka_group_pause(gs_kafka_group *group)
{
    rd_kafka_topic_partition_list_t *partitions = gs_kafka_group_partitions(group);
    rd_kafka_pause_partitions(group->client, partitions);
    rd_kafka_topic_partition_list_destroy(partitions);
    group->needs_seek = true;
    serve_membership(group, 0);
}

/* A partition that is not being fetched cannot be sought. A new one soon will be, but librdkafka
 * stops one whose offset was out of range, as when records are deleted, until it is assigned anew.
 */
static void rejoin_if_stopped(gs_kafka_group *group, bool is_stopped)
{
    int64_t now_ms = gs_monotonic_ms();
    if (!is_stopped) {
        group->stopped_since_ms = 0;
    } else if (!group->stopped_since_ms) {
        group->stopped_since_ms = now_ms;
    } else if (now_ms - group->stopped_since_ms >= STOPPED_FOR_GOOD_MS) {
        group->stopped_since_ms = 0;
        group->has_joined = false;
        rd_kafka_unsubscribe(group->client);
        rd_kafka_subscribe(group->client, group->topics);
    }
}

static rd_kafka_resp_err_t seek_all(gs_kafka_group *group,
                                    rd_kafka_topic_partition_list_t *partitions)
{
    rd_kafka_error_t *error = rd_kafka_seek_partitions(group->client, partitions, SEEK_TIMEOUT_MS);
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    rd_kafka_error_destroy(error);
    for (int i = 0; i < partitions->cnt && !code; i++)
        code = partitions->elems[i].err;
    return code;
}

/* An epoch that shows a truncation stops its partition, and only a poll brings the reason. If the
 * seek failed for another partition, no poll would follow, and every later seek would fail. So the
 * epochs are given only once all partitions are known to accept a seek. */
static rd_kafka_resp_err_t seek_with_epochs(gs_kafka_group *group,
                                            rd_kafka_topic_partition_list_t *partitions)
{
    rd_kafka_topic_partition_list_t *plain = rd_kafka_topic_partition_list_copy(partitions);
    bool has_epochs = false;
    for (int i = 0; i < plain->cnt; i++) {
        has_epochs |= rd_kafka_topic_partition_get_leader_epoch(&plain->elems[i]) >= 0;
        rd_kafka_topic_partition_set_leader_epoch(&plain->elems[i], -1);
    }
    rd_kafka_resp_err_t code = seek_all(group, plain);
    rd_kafka_topic_partition_list_destroy(plain);
    return code || !has_epochs ? code : seek_all(group, partitions);
}

gs_status gs_kafka_group_seek(gs_kafka_group *group, rd_kafka_topic_partition_list_t *partitions,
                              gs_error *err)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (partitions->cnt > 0) {
        /* In this order, since resuming goes back to where the pause left off. */
        rd_kafka_resume_partitions(group->client, partitions);
        code = seek_with_epochs(group, partitions);
    }
    if (group->sought)
        rd_kafka_topic_partition_list_destroy(group->sought);
    group->sought = rd_kafka_topic_partition_list_copy(partitions);
    group->needs_seek = code != RD_KAFKA_RESP_ERR_NO_ERROR;
    rejoin_if_stopped(group, code == RD_KAFKA_RESP_ERR__STATE);
    return code ? gs_fail(err, gs_kafka_status(code), "cannot seek in Kafka: %s",
                          rd_kafka_err2str(code))
                : GS_OK;
}
