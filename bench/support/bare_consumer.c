/* The floor under the main job: librdkafka's batch consumer, tuned for throughput, reading a topic
 * from start to end and throwing every message away. It prints how many there were.
 *
 *     bench_bare_consumer BROKERS TOPIC [PROPERTY=VALUE...]
 */
#include "core/memory.h"
#include "io/kafka/kafka.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH_MESSAGES = 1024,
    WAIT_MS = 10
};

static gs_status drain(rd_kafka_t *client, const char *topic, int32_t partitions, gs_error *err)
{
    rd_kafka_topic_partition_list_t *all = rd_kafka_topic_partition_list_new(partitions);
    for (int32_t i = 0; i < partitions; i++)
        rd_kafka_topic_partition_list_add(all, topic, i)->offset = RD_KAFKA_OFFSET_BEGINNING;
    rd_kafka_resp_err_t failure = rd_kafka_assign(client, all);
    rd_kafka_topic_partition_list_destroy(all);

    rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(client);
    size_t total = 0;
    for (int32_t ended = 0; ended < partitions && !failure;) {
        rd_kafka_message_t *messages[BATCH_MESSAGES];
        ssize_t count = rd_kafka_consume_batch_queue(queue, WAIT_MS, messages, BATCH_MESSAGES);
        for (ssize_t i = 0; i < count; i++) {
            if (!messages[i]->err)
                total++;
            else if (messages[i]->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
                ended++;
            else
                failure = messages[i]->err;
            rd_kafka_message_destroy(messages[i]);
        }
    }
    rd_kafka_queue_destroy(queue);
    rd_kafka_consumer_close(client);
    printf("%zu\n", total);
    return failure ? gs_fail(err, GS_FAILED, "%s", rd_kafka_err2str(failure)) : GS_OK;
}

static gs_status consume(const gs_kafka_options *options, const char *topic, gs_error *err)
{
    static const gs_kafka_property group[] = {{"group.id", "bare-consumer"}, {0}};
    rd_kafka_conf_t *conf;
    rd_kafka_t *client;
    gs_status status = gs_kafka_configure(options, RD_KAFKA_CONSUMER, group, &conf, err);
    if (status == GS_OK)
        status = gs_kafka_start(RD_KAFKA_CONSUMER, conf, &client, err);
    if (status != GS_OK)
        return status;
    gs_kafka_topic description;
    status = gs_kafka_describe(client, topic, &description, err);
    if (status == GS_OK)
        status = drain(client, topic, description.partitions, err);
    rd_kafka_destroy(client);
    return status;
}

int main(int count, char **words)
{
    gs_error err = {.message = "usage: bench_bare_consumer BROKERS TOPIC [PROPERTY=VALUE...]"};
    gs_status status = count < 3 ? GS_BAD_USAGE : GS_OK;
    gs_kafka_options options = {.brokers = words[1]};
    for (int i = 3; i < count; i++) {
        const char *name = strsep(&words[i], "=");
        *gs_list_add(&options.properties) = (gs_kafka_property){name, words[i] ? words[i] : ""};
    }
    if (status == GS_OK)
        status = consume(&options, words[2], &err);
    if (status != GS_OK)
        fprintf(stderr, "%s\n", err.message);
    free(options.properties.items);
    return status != GS_OK;
}
