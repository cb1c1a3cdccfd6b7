#include "io/kafka/admin.h"

enum {
    TIMEOUT_MS = 5000
};

static gs_status status_of(const rd_kafka_topic_result_t *result, rd_kafka_resp_err_t harmless,
                           gs_error *err)
{
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (!code || code == harmless)
        return GS_OK;
    const char *reason = rd_kafka_topic_result_error_string(result);
    return gs_fail(err, gs_kafka_status(code), "%s", reason ? reason : rd_kafka_err2str(code));
}

gs_status gs_kafka_create_topic(rd_kafka_t *client, const char *topic, int32_t partitions,
                                const gs_kafka_property *settings, gs_error *err)
{
    rd_kafka_NewTopic_t *wanted = rd_kafka_NewTopic_new(topic, partitions, -1, NULL, 0);
    for (; settings->name; settings++)
        rd_kafka_NewTopic_set_config(wanted, settings->name, settings->value);
    gs_kafka_request asked = gs_kafka_request_begin(client, TIMEOUT_MS);
    rd_kafka_CreateTopics(client, &wanted, 1, asked.options, asked.replies);
    size_t count;
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK)
        status = status_of(*rd_kafka_CreateTopics_result_topics(
                               rd_kafka_event_CreateTopics_result(asked.reply), &count),
                           RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS, err);
    gs_kafka_request_end(&asked);
    rd_kafka_NewTopic_destroy(wanted);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "cannot make Kafka topic %s", topic);
}

gs_status gs_kafka_delete_topic(rd_kafka_t *client, const char *topic, gs_error *err)
{
    rd_kafka_DeleteTopic_t *unwanted = rd_kafka_DeleteTopic_new(topic);
    gs_kafka_request asked = gs_kafka_request_begin(client, TIMEOUT_MS);
    rd_kafka_DeleteTopics(client, &unwanted, 1, asked.options, asked.replies);
    size_t count;
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK)
        status = status_of(*rd_kafka_DeleteTopics_result_topics(
                               rd_kafka_event_DeleteTopics_result(asked.reply), &count),
                           RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, err);
    gs_kafka_request_end(&asked);
    rd_kafka_DeleteTopic_destroy(unwanted);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "cannot delete Kafka topic %s", topic);
}

gs_status gs_kafka_trim(rd_kafka_t *client, const rd_kafka_topic_partition_list_t *offsets,
                        gs_error *err)
{
    rd_kafka_DeleteRecords_t *unwanted = rd_kafka_DeleteRecords_new(offsets);
    gs_kafka_request asked = gs_kafka_request_begin(client, TIMEOUT_MS);
    rd_kafka_DeleteRecords(client, &unwanted, 1, asked.options, asked.replies);
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK) {
        const rd_kafka_topic_partition_list_t *results =
            rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(asked.reply));
        for (int i = 0; i < results->cnt; i++)
            if (results->elems[i].err)
                status = gs_fail(err, gs_kafka_status(results->elems[i].err), "%s",
                                 rd_kafka_err2str(results->elems[i].err));
    }
    gs_kafka_request_end(&asked);
    rd_kafka_DeleteRecords_destroy(unwanted);
    return status == GS_OK
               ? GS_OK
               : gs_fail_in(err, status, "cannot trim Kafka topic %s", offsets->elems[0].topic);
}

gs_status gs_kafka_list_topics(rd_kafka_t *client, gs_strings *out, gs_error *err)
{
    const rd_kafka_metadata_t *cluster;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client, true, NULL, &cluster, TIMEOUT_MS);
    if (code)
        return gs_fail(err, gs_kafka_status(code), "cannot list the Kafka topics: %s",
                       rd_kafka_err2str(code));
    for (int i = 0; i < cluster->topic_cnt; i++)
        gs_strings_add(out, cluster->topics[i].topic);
    rd_kafka_metadata_destroy(cluster);
    gs_strings_sort_unique(out);
    return GS_OK;
}

/* ---- Another consumer's group ---- */

static gs_status status_of_group(const rd_kafka_error_t *error, gs_error *err)
{
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    return !code || code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND
               ? GS_OK
               : gs_fail(err, gs_kafka_status(code), "%s", rd_kafka_err2str(code));
}

/* In a rebalance no member has a partition, and any may be about to get one. */
static bool may_read(const rd_kafka_ConsumerGroupDescription_t *group, const char *topic)
{
    rd_kafka_consumer_group_state_t state = rd_kafka_ConsumerGroupDescription_state(group);
    bool found = state == RD_KAFKA_CONSUMER_GROUP_STATE_PREPARING_REBALANCE ||
                 state == RD_KAFKA_CONSUMER_GROUP_STATE_COMPLETING_REBALANCE;
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(group); i++) {
        const rd_kafka_topic_partition_list_t *share =
            rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(
                rd_kafka_ConsumerGroupDescription_member(group, i)));
        for (int j = 0; share && j < share->cnt; j++)
            found |= strcmp(share->elems[j].topic, topic) == 0;
    }
    return found;
}

gs_status gs_kafka_group_reads(rd_kafka_t *client, const char *group, const char *topic, bool *out,
                               gs_error *err)
{
    gs_kafka_request asked = gs_kafka_request_begin(client, TIMEOUT_MS);
    rd_kafka_DescribeConsumerGroups(client, &group, 1, asked.options, asked.replies);
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK) {
        const rd_kafka_ConsumerGroupDescription_t *described =
            *rd_kafka_DescribeConsumerGroups_result_groups(
                rd_kafka_event_DescribeConsumerGroups_result(asked.reply), &(size_t){0});
        status = status_of_group(rd_kafka_ConsumerGroupDescription_error(described), err);
        *out = may_read(described, topic);
    }
    gs_kafka_request_end(&asked);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "Kafka group \"%s\"", group);
}

static gs_status read_offsets(const rd_kafka_group_result_t *result, int64_t *offsets,
                              gs_error *err)
{
    gs_status status = status_of_group(rd_kafka_group_result_error(result), err);
    const rd_kafka_topic_partition_list_t *found = rd_kafka_group_result_partitions(result);
    for (int i = 0; status == GS_OK && found && i < found->cnt; i++) {
        const rd_kafka_topic_partition_t *committed = &found->elems[i];
        if (committed->err)
            status = gs_fail(err, gs_kafka_status(committed->err), "%s",
                             rd_kafka_err2str(committed->err));
        else if (committed->offset >= 0)
            offsets[committed->partition] = committed->offset;
    }
    return status;
}

gs_status gs_kafka_group_offsets(rd_kafka_t *client, const char *group, const char *topic,
                                 int32_t partitions, int64_t *offsets, gs_error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(partitions);
    rd_kafka_topic_partition_list_add_range(list, topic, 0, partitions - 1);
    rd_kafka_ListConsumerGroupOffsets_t *wanted =
        rd_kafka_ListConsumerGroupOffsets_new(group, list);
    gs_kafka_request asked = gs_kafka_request_begin(client, TIMEOUT_MS);
    /* An open transaction may yet move them. */
    rd_kafka_AdminOptions_set_require_stable_offsets(asked.options, true);
    rd_kafka_ListConsumerGroupOffsets(client, &wanted, 1, asked.options, asked.replies);
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK)
        status = read_offsets(
            *rd_kafka_ListConsumerGroupOffsets_result_groups(
                rd_kafka_event_ListConsumerGroupOffsets_result(asked.reply), &(size_t){0}),
            offsets, err);
    gs_kafka_request_end(&asked);
    rd_kafka_ListConsumerGroupOffsets_destroy(wanted);
    rd_kafka_topic_partition_list_destroy(list);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "Kafka group \"%s\"", group);
}
