#include "io/kafka/producer.h"

#include "core/backoff.h"
#include "core/clock.h"
#include "io/kafka/partitioner.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    POLL_MS = 10,
    OUTAGE_AFTER_MS = 2000,
    SENDS_PER_POLL = 1024,
    REQUEST_TIMEOUT_MS = 3000,
    KAFKA_DEFAULT_LIMIT_BYTES = 1 << 20,
    LEAST_CLIENT_LIMIT_BYTES = 1000, /* librdkafka accepts no lower message.max.bytes */
};

static int64_t limit_in(rd_kafka_event_t *reply)
{
    size_t count = 0;
    const rd_kafka_ConfigResource_t **topics =
        reply && !rd_kafka_event_error(reply)
            ? rd_kafka_DescribeConfigs_result_resources(
                  rd_kafka_event_DescribeConfigs_result(reply), &count)
            : NULL;
    const rd_kafka_ConfigEntry_t **settings =
        count > 0 ? rd_kafka_ConfigResource_configs(*topics, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(settings[i]), "max.message.bytes") == 0)
            return strtoll(rd_kafka_ConfigEntry_value(settings[i]), NULL, 10);
    /* A user may be allowed to write to a topic and not to see its settings. */
    return KAFKA_DEFAULT_LIMIT_BYTES;
}

static gs_status ask_limit(rd_kafka_t *client, const char *topic, int64_t *out_bytes, gs_error *err)
{
    rd_kafka_ConfigResource_t *subject =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    gs_kafka_request asked = gs_kafka_request_begin(client, REQUEST_TIMEOUT_MS);
    rd_kafka_DescribeConfigs(client, &subject, 1, asked.options, asked.replies);
    gs_kafka_request_await(&asked, err);
    rd_kafka_resp_err_t code =
        asked.reply ? rd_kafka_event_error(asked.reply) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    *out_bytes = limit_in(asked.reply);
    gs_kafka_request_end(&asked);
    rd_kafka_ConfigResource_destroy(subject);
    if (code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE || gs_kafka_status(code) != GS_UNAVAILABLE)
        return GS_OK;
    gs_error_set(err, "Kafka topic \"%s\": %s", topic, rd_kafka_err2str(code));
    return gs_name_outage(err, GS_UNAVAILABLE, GS_OUTAGE_KAFKA);
}

gs_status gs_kafka_message_limit(rd_kafka_t *client, const char *topic, int64_t *out_bytes,
                                 gs_error *err)
{
    return gs_retry(ask_limit(client, topic, out_bytes, err), err);
}

struct gs_kafka_producer {
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    gs_partitioner *partitioner; /* may be NULL */
    _Atomic rd_kafka_resp_err_t failure;
    atomic_size_t sends;

    /* A flush must end even while another thread keeps sending. So messages are counted in one of
     * two tallies; a flush turns new ones to the other, and waits for its own to reach zero. */
    pthread_mutex_t flushing;
    atomic_size_t unconfirmed[2];
    atomic_uint flushes;
};

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    gs_kafka_producer *producer = context;
    if (message->err && !producer->failure)
        producer->failure = message->err;
    --*(atomic_size_t *)message->_private;
}

gs_status gs_kafka_producer_open(const gs_kafka_options *options, const char *topic,
                                 gs_kafka_producer **out, gs_error *err)
{
    gs_kafka_producer *producer = gs_alloc(1, sizeof *producer);
    pthread_mutex_init(&producer->flushing, NULL);
    rd_kafka_conf_t *conf;
    gs_status status = gs_kafka_configure(options, RD_KAFKA_PRODUCER, NULL, &conf, err);
    if (status == GS_OK) {
        producer->partitioner = gs_partitioner_attach(conf);
        rd_kafka_conf_set_opaque(conf, producer);
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
        status = gs_kafka_start(RD_KAFKA_PRODUCER, conf, &producer->client, err);
    }
    if (status == GS_OK) {
        producer->topic = rd_kafka_topic_new(producer->client, topic, NULL);
        if (!producer->topic)
            status =
                gs_fail(err, GS_BAD_CONFIG, "\"%s\" cannot be the name of a Kafka topic", topic);
    }
    return gs_hand_over(status, producer, gs_kafka_producer_close, out);
}

/* librdkafka's own limit also bounds its batches, so it must be the topic's. */
gs_status gs_kafka_producer_open_sized(const gs_kafka_options *options, const char *topic,
                                       int64_t limit_bytes, gs_kafka_producer **out, gs_error *err)
{
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRId64,
             GS_MIN(GS_MAX(limit_bytes, LEAST_CLIENT_LIMIT_BYTES), GS_LARGEST_PRODUCED_BYTES));
    gs_kafka_property sizes[3] = {{"message.max.bytes", limit}};
    if (limit_bytes < LEAST_CLIENT_LIMIT_BYTES)
        sizes[1] = (gs_kafka_property){"batch.num.messages", "1"};
    gs_kafka_options sized = gs_kafka_options_with(options, sizes);
    gs_status status = gs_kafka_producer_open(&sized, topic, out, err);
    free(sized.properties.items);
    return status;
}

rd_kafka_t *gs_kafka_producer_client(const gs_kafka_producer *producer)
{
    return producer->client;
}

void gs_kafka_producer_close(gs_kafka_producer *producer)
{
    if (!producer)
        return;
    if (producer->topic)
        rd_kafka_topic_destroy(producer->topic);
    gs_kafka_close(producer->client);
    pthread_mutex_destroy(&producer->flushing);
    free(producer);
}

static gs_status refused(const gs_kafka_producer *producer, rd_kafka_resp_err_t code, gs_error *err)
{
    bool is_too_large = code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                        code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
    return gs_fail(err, is_too_large ? GS_BAD_INPUT : GS_FAILED,
                   "cannot send to Kafka topic \"%s\": %s", rd_kafka_topic_name(producer->topic),
                   rd_kafka_err2str(code));
}

/* Takes delivery reports for a moment. Fails when a wait that began at `since_ms` must end. */
static gs_status wait_for_brokers(gs_kafka_producer *producer, int64_t since_ms,
                                  gs_backoff *backoff, gs_error *err)
{
    if (rd_kafka_poll(producer->client, POLL_MS) > 0 ||
        gs_monotonic_ms() - since_ms < OUTAGE_AFTER_MS)
        return GS_OK;
    gs_status status = gs_fail(err, GS_UNAVAILABLE, "Kafka topic \"%s\" is not taking messages",
                               rd_kafka_topic_name(producer->topic));
    gs_name_outage(err, status, GS_OUTAGE_KAFKA);
    return gs_backoff_retry(backoff, status, err) ? GS_OK : status;
}

static rd_kafka_resp_err_t enqueue(const gs_kafka_producer *producer, const gs_kafka_record *record,
                                   atomic_size_t *tally)
{
    /* Given a bare header, librdkafka would make a list with room for eight. */
    rd_kafka_headers_t *headers = record->header_name ? rd_kafka_headers_new(1) : NULL;
    if (headers)
        rd_kafka_header_add(headers, record->header_name, -1, record->header.data,
                            (ssize_t)record->header.size);
    rd_kafka_resp_err_t code = rd_kafka_producev(
        producer->client, RD_KAFKA_V_RKT(producer->topic), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(record->key.data, record->key.size),
        RD_KAFKA_V_VALUE((void *)record->value.data, record->value.size),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_TIMESTAMP(record->time_ms),
        RD_KAFKA_V_OPAQUE(tally), RD_KAFKA_V_END);
    if (code && headers)
        rd_kafka_headers_destroy(headers);
    return code;
}

static gs_status send_record(gs_kafka_producer *producer, const gs_kafka_record *record,
                             gs_error *err)
{
    atomic_size_t *tally = &producer->unconfirmed[producer->flushes % 2];
    ++*tally;
    gs_status status = GS_OK;
    gs_backoff backoff = {0};
    int64_t since_ms = 0;
    while (status == GS_OK) {
        rd_kafka_resp_err_t code = enqueue(producer, record, tally);
        if (!code)
            break;
        since_ms = since_ms ? since_ms : gs_monotonic_ms();
        status = code == RD_KAFKA_RESP_ERR__QUEUE_FULL
                     ? wait_for_brokers(producer, since_ms, &backoff, err)
                     : refused(producer, code, err);
    }
    gs_backoff_end(&backoff);
    if (status != GS_OK)
        --*tally;
    if (++producer->sends % SENDS_PER_POLL == 0)
        rd_kafka_poll(producer->client, 0);
    return status;
}

gs_status gs_kafka_producer_send(gs_kafka_producer *producer, gs_bytes key, gs_bytes value,
                                 gs_error *err)
{
    return send_record(producer, &(gs_kafka_record){key, .value = value}, err);
}

gs_status gs_kafka_producer_send_all(gs_kafka_producer *producer, const gs_kafka_record *records,
                                     size_t count, gs_error *err)
{
    gs_status status = GS_OK;
    gs_radix_entry *order = gs_partitioner_group(producer->partitioner, records, count);
    for (size_t i = 0; status == GS_OK && i < count; i++)
        status = send_record(producer, &records[order[i].row], err);
    free(order);
    return status;
}

gs_status gs_kafka_producer_flush(gs_kafka_producer *producer, gs_error *err)
{
    gs_status status = GS_OK;
    gs_backoff backoff = {0};
    int64_t since_ms = gs_monotonic_ms();
    pthread_mutex_lock(&producer->flushing);
    /* Both in turn, since a send that raced with the last flush may sit in the idle one. */
    for (int turn = 0; turn < 2; turn++) {
        const atomic_size_t *tally = &producer->unconfirmed[producer->flushes++ % 2];
        while (status == GS_OK && *tally > 0)
            status = wait_for_brokers(producer, since_ms, &backoff, err);
    }
    pthread_mutex_unlock(&producer->flushing);
    gs_backoff_end(&backoff);
    return status == GS_OK && producer->failure ? refused(producer, producer->failure, err)
                                                : status;
}
