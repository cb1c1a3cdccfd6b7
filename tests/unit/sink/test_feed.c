/* The feed on several threads, whatever the machine has, against librdkafka's mock broker. */
#include "io/kafka/producer.h"
#include "io/kafka/reader.h"
#include "sink/feed/feed.h"
#include "tests/unit/support/check.h"

#include <librdkafka/rdkafka_mock.h>

enum {
    ROWS = 10000,
    PARTITIONS = 3,
    KEYS = 17,
};

/* The linker puts these two in the place of the real ones. */
static size_t processors;
size_t count_test_processors(void) __asm__("__wrap_gs_processor_count");
gs_status give_usual_limit(rd_kafka_t *client, const char *topic, int64_t *out_bytes,
                           gs_error *err) __asm__("__wrap_gs_kafka_message_limit");

size_t count_test_processors(void)
{
    return processors;
}

/* The mock broker does not describe a topic's settings. */
gs_status give_usual_limit(rd_kafka_t *client, const char *topic, int64_t *out_bytes, gs_error *err)
{
    (void)client, (void)topic, (void)err;
    *out_bytes = GS_KAFKA_USUAL_LIMIT_BYTES;
    return GS_OK;
}

static gs_batch some_events(void)
{
    gs_batch rows = {0};
    gs_batch_add(&rows, GS_SOURCE, GS_STRING);
    gs_batch_add(&rows, GS_SOURCE_PARTITION, GS_INT32);
    gs_batch_add(&rows, GS_SOURCE_OFFSET, GS_INT64);
    gs_batch_add(&rows, "imsi", GS_INT64);
    for (gs_column *columns = rows.columns.items; rows.rows < ROWS; rows.rows++) {
        gs_column_add_bytes(&columns[0], gs_bytes_of("events"));
        gs_column_add_int32(&columns[1], 0);
        gs_column_add_int64(&columns[2], (int64_t)rows.rows);
        gs_column_add_int64(&columns[3], (int64_t)(rows.rows % KEYS));
    }
    return rows;
}

static void publish(const gs_feed_options *options)
{
    gs_error err;
    gs_feed *feed;
    gs_batch rows = some_events();
    assert_ok(gs_feed_open(options, &feed, &err));
    assert_ok(gs_feed_publish(feed, &rows, &(gs_batches){&rows, 1, 1}, &err));
    assert_ok(gs_feed_flush(feed, &err));
    gs_feed_close(feed);
    gs_batch_free(&rows);
}

/* Appends each partition's keys and values to its text. */
static void read_back(const gs_feed_options *options, gs_buffer texts[PARTITIONS])
{
    gs_error err;
    gs_kafka_reader *reader;
    assert_ok(gs_kafka_reader_open(&options->kafka, options->topic, &reader, &err));
    assert_ok(gs_kafka_reader_start(reader, (int64_t[PARTITIONS]){0}, PARTITIONS, &err));
    for (size_t count = 0; count < ROWS;) {
        gs_kafka_messages burst = {0};
        assert_ok(gs_kafka_reader_take(reader, &burst, &err));
        for (size_t i = 0; i < burst.count; i++) {
            const rd_kafka_message_t *message = burst.items[i];
            if (message->err)
                continue;
            gs_buffer_append(&texts[message->partition], message->key, message->key_len);
            gs_buffer_append(&texts[message->partition], message->payload, message->len);
            count++;
        }
        gs_kafka_messages_free(&burst);
    }
    gs_kafka_reader_close(reader);
}

TEST(partitions_hold_the_same_on_any_number_of_threads)
{
    static const char *const topics[] = {"one-thread", "several-threads"};
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, NULL, 0);
    rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(host, 1);
    gs_buffer texts[2][PARTITIONS] = {0};
    for (size_t i = 0; i < GS_COUNT(topics); i++) {
        processors = i == 0 ? 1 : 32;
        rd_kafka_mock_topic_create(cluster, topics[i], PARTITIONS, 1);
        gs_feed_options options = {.topic = topics[i],
                                   .kafka.brokers = rd_kafka_mock_cluster_bootstraps(cluster),
                                   .format = GS_MESSAGES_JSON,
                                   .key = "imsi"};
        publish(&options);
        read_back(&options, texts[i]);
    }
    for (size_t i = 0; i < PARTITIONS; i++) {
        assert_true(gs_bytes_equal(gs_buffer_bytes(&texts[0][i]), gs_buffer_bytes(&texts[1][i])));
        gs_buffer_free(&texts[0][i]);
        gs_buffer_free(&texts[1][i]);
    }
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partitions_hold_the_same_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
