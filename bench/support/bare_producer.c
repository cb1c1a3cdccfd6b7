/* The floor under the feed: librdkafka's producer, with the feed's settings, sending ready
 * messages.
 *
 *     bench_bare_producer BROKERS TOPIC SAMPLE COUNT
 *
 * It repeats the messages in the file SAMPLE until it has sent COUNT. A message there is a key, a
 * header's name with its NUL, that header's value, and a value, each after a 32-bit size.
 */
#include "bench/support/measure.h"
#include "io/kafka/kafka.h"

#include <string.h>
#include <sys/mman.h>

enum {
    FULL_QUEUE_WAIT_MS = 5
};

static gs_bytes map_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    void *data =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fileno(file), 0) : MAP_FAILED;
    if (data == MAP_FAILED) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return (gs_bytes){data, (size_t)size};
}

static gs_bytes next_part(gs_bytes sample, size_t *offset)
{
    uint32_t size;
    memcpy(&size, sample.data + *offset, sizeof size);
    gs_bytes part = {sample.data + *offset + sizeof size, size};
    *offset += sizeof size + size;
    return part;
}

static rd_kafka_resp_err_t send_next(rd_kafka_t *client, rd_kafka_topic_t *topic, gs_bytes sample,
                                     size_t *offset)
{
    gs_bytes key = next_part(sample, offset);
    gs_bytes header_name = next_part(sample, offset);
    gs_bytes header = next_part(sample, offset);
    gs_bytes value = next_part(sample, offset);
    if (*offset == sample.size)
        *offset = 0;
    for (;;) {
        rd_kafka_resp_err_t code = rd_kafka_producev(
            client, RD_KAFKA_V_RKT(topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(key.data, key.size), RD_KAFKA_V_VALUE((void *)value.data, value.size),
            RD_KAFKA_V_HEADER((const char *)header_name.data, header.data, (ssize_t)header.size),
            RD_KAFKA_V_END);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL)
            return code;
        rd_kafka_poll(client, FULL_QUEUE_WAIT_MS);
    }
}

int main(int count, char **words)
{
    if (count != 5) {
        fputs("usage: bench_bare_producer BROKERS TOPIC SAMPLE COUNT\n", stderr);
        return 2;
    }
    gs_error err;
    gs_kafka_options options = {.brokers = words[1]};
    rd_kafka_conf_t *conf;
    rd_kafka_t *client;
    or_exit(gs_kafka_configure(&options, RD_KAFKA_PRODUCER, NULL, &conf, &err), &err);
    or_exit(gs_kafka_start(RD_KAFKA_PRODUCER, conf, &client, &err), &err);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, words[2], NULL);

    gs_bytes sample = map_file(words[3]);
    size_t offset = 0;
    rd_kafka_resp_err_t failure = topic ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error();
    for (long left = strtol(words[4], NULL, 10); left > 0 && !failure; left--)
        failure = send_next(client, topic, sample, &offset);
    if (!failure)
        failure = rd_kafka_flush(client, -1);
    if (failure)
        fprintf(stderr, "%s\n", rd_kafka_err2str(failure));
    if (topic)
        rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
    return failure != RD_KAFKA_RESP_ERR_NO_ERROR;
}
