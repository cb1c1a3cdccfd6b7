/* librdkafka's mock broker can hold back one reply, which a real one does only by chance. */
#include "core/clock.h"
#include "io/kafka/group.h"
#include "io/kafka/producer.h"
#include "tests/unit/support/check.h"

#include <librdkafka/rdkafka_mock.h>

#define TOPIC "events"

enum {
    MESSAGES = 60,
    FIRST_WANTED = 20,
    LIST_OFFSETS_API = 2,
    HELD_BACK_MS = 500,
    RETRY_TIMEOUT_MS = 60 * 1000,
};

/* Each in a batch of its own, so that a fetch brings only one. */
static void produce(const char *brokers)
{
    gs_error err;
    gs_kafka_producer *producer;
    assert_ok(
        gs_kafka_producer_open(&(gs_kafka_options){.brokers = brokers}, TOPIC, &producer, &err));
    for (int i = 0; i < MESSAGES; i++) {
        assert_ok(gs_kafka_producer_send(producer, (gs_bytes){0}, gs_bytes_of("event"), &err));
        assert_ok(gs_kafka_producer_flush(producer, &err));
    }
    gs_kafka_producer_close(producer);
}

static bool has_been_asked_for_offsets(rd_kafka_mock_cluster_t *cluster)
{
    size_t count;
    bool found = false;
    rd_kafka_mock_request_t **requests = rd_kafka_mock_get_requests(cluster, &count);
    for (size_t i = 0; i < count; i++)
        found |= rd_kafka_mock_request_api_key(requests[i]) == LIST_OFFSETS_API;
    rd_kafka_mock_request_destroy_array(requests, count);
    return found;
}

static void seek_to(gs_kafka_group *group, int64_t offset)
{
    rd_kafka_topic_partition_list_t *partitions = gs_kafka_group_partitions(group);
    for (int i = 0; i < partitions->cnt; i++)
        partitions->elems[i].offset = offset;
    gs_kafka_group_seek(group, partitions, &(gs_error){0});
    rd_kafka_topic_partition_list_destroy(partitions);
}

/* Returns whether the partition has ended. */
static bool read_in_order(gs_kafka_group *group, int64_t *next)
{
    bool has_ended = false;
    rd_kafka_message_t *messages[MESSAGES];
    size_t count = gs_kafka_group_poll(group, messages, MESSAGES);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(messages[i]->offset, *next);
        has_ended = messages[i]->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        *next += !has_ended;
        rd_kafka_message_destroy(messages[i]);
    }
    return has_ended;
}

static rd_kafka_mock_cluster_t *cluster_with_messages(rd_kafka_t *host)
{
    rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0);
    rd_kafka_mock_topic_create(cluster, TOPIC, 1, 1);
    produce(rd_kafka_mock_cluster_bootstraps(cluster));
    return cluster;
}

TEST(a_seek_holds_though_it_overtakes_the_look_up_of_a_new_partition)
{
    gs_error err;
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0);
    rd_kafka_mock_cluster_t *cluster = cluster_with_messages(host);
    gs_kafka_options options = {.brokers = rd_kafka_mock_cluster_bootstraps(cluster)};
    rd_kafka_mock_broker_push_request_error_rtts(cluster, 1, LIST_OFFSETS_API, 1,
                                                 RD_KAFKA_RESP_ERR_NO_ERROR, HELD_BACK_MS);
    rd_kafka_mock_start_request_tracking(cluster);

    gs_kafka_group *group;
    char *topic = TOPIC;
    *gs_list_add(&options.properties) = (gs_kafka_property){"max.partition.fetch.bytes", "1"};
    assert_ok(
        gs_kafka_group_join(&options, "readers", &(gs_strings){&topic, 1, 1}, false, &group, &err));
    int64_t until_ms = gs_monotonic_ms() + RETRY_TIMEOUT_MS, next = FIRST_WANTED;
    seek_to(group, next);
    while (!has_been_asked_for_offsets(cluster)) {
        assert_true(gs_monotonic_ms() < until_ms);
        read_in_order(group, &next);
        rd_kafka_topic_partition_list_destroy(gs_kafka_group_partitions(group));
    }
    do {
        assert_true(gs_monotonic_ms() < until_ms);
        if (gs_kafka_group_needs_seek(group))
            seek_to(group, next);
    } while (!read_in_order(group, &next));
    assert_int_equal(next, MESSAGES);

    gs_kafka_group_leave(group);
    free(options.properties.items);
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
}

static void read_past_the_end(gs_kafka_group *group, int64_t until_ms)
{
    for (rd_kafka_resp_err_t code = 0; code != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET;) {
        assert_true(gs_monotonic_ms() < until_ms);
        if (gs_kafka_group_needs_seek(group))
            seek_to(group, MESSAGES + 1);
        rd_kafka_message_t *message;
        if (gs_kafka_group_poll(group, &message, 1) == 1) {
            code = message->err;
            rd_kafka_message_destroy(message);
        }
    }
    gs_kafka_group_require_seek(group);
}

static void read_to_end(gs_kafka_group *group, int64_t next, int64_t until_ms)
{
    do {
        assert_true(gs_monotonic_ms() < until_ms);
        if (gs_kafka_group_needs_seek(group)) {
            gs_sleep_ms(10);
            gs_kafka_group_pause(group);
            seek_to(group, next);
        }
    } while (!read_in_order(group, &next));
    assert_int_equal(next, MESSAGES);
}

TEST(a_partition_is_read_again_after_an_offset_out_of_range)
{
    static char *const strategies[] = {"cooperative-sticky", "roundrobin"};
    gs_error err;
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0);
    rd_kafka_mock_cluster_t *cluster = cluster_with_messages(host);
    for (size_t i = 0; i < GS_COUNT(strategies); i++) {
        gs_kafka_property properties[] = {{"partition.assignment.strategy", strategies[i]},
                                          {"session.timeout.ms", "3000"},
                                          {"heartbeat.interval.ms", "200"}};
        gs_kafka_options options = {.brokers = rd_kafka_mock_cluster_bootstraps(cluster),
                                    .properties = {properties, GS_COUNT(properties), 0}};
        gs_kafka_group *group;
        char *topic = TOPIC;
        assert_ok(gs_kafka_group_join(&options, strategies[i], &(gs_strings){&topic, 1, 1}, false,
                                      &group, &err));
        int64_t until_ms = gs_monotonic_ms() + RETRY_TIMEOUT_MS;
        read_to_end(group, 0, until_ms);
        /* A look-up that the first seek overtook would start the partition again by itself. */
        gs_sleep_ms(2 * HELD_BACK_MS);
        gs_kafka_group_require_seek(group);
        read_past_the_end(group, until_ms);
        read_to_end(group, FIRST_WANTED, until_ms);
        gs_kafka_group_leave(group);
    }
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seek_holds_though_it_overtakes_the_look_up_of_a_new_partition),
        cmocka_unit_test(a_partition_is_read_again_after_an_offset_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
