#include "io/kafka/kafka.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"
#include "core/thread.h"
#include "io/auth/kerberos.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>

enum {
    REQUEST_TIMEOUT_MS = 3000,
    COMPLAINT_EVERY_MS = 10000,
    CLOSE_TIMEOUT_S = 3,
};

static const gs_kafka_property shared_defaults[] = {
    {"client.id", "geosluice"},
    {"reconnect.backoff.max.ms", "2000"},
    {"sasl.kerberos.min.time.before.relogin", "0"}, /* or it runs kinit in a shell */
    {0},
};

static const gs_kafka_property consumer_defaults[] = {
    /* The default of a second leaves a busy consumer idle most of the time. */
    {"fetch.queue.backoff.ms", "5"},
    {"fetch.wait.max.ms", GS_FETCH_WAIT_MS},
    /* Brokers serve their files unchecked, so a changed byte would become a value. */
    {"check.crcs", "true"},
    {0},
};

/* Exactly-once delivery rests on these, so users cannot change them. */
static const gs_kafka_property consumer_invariants[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"auto.offset.reset", "error"},
    {0},
};

static const gs_kafka_property producer_defaults[] = {
    {"enable.idempotence", "true"},          {"message.timeout.ms", "0"},       {"linger.ms", "20"},
    {"queue.buffering.max.kbytes", "65536"}, {"partitioner", "murmur2_random"}, {0},
};

static gs_status set_property(rd_kafka_conf_t *conf, gs_kafka_property property, gs_error *err)
{
    char reason[512];
    rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, property.name, property.value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return gs_fail(err, GS_BAD_CONFIG, "librdkafka has no property \"%s\"", property.name);
    if (result != RD_KAFKA_CONF_OK && *property.value && strstr(reason, property.value))
        return gs_fail(err, GS_BAD_CONFIG, "librdkafka does not accept this value for \"%s\"",
                       property.name);
    if (result != RD_KAFKA_CONF_OK)
        return gs_fail(err, GS_BAD_CONFIG, "%s", reason);
    return GS_OK;
}

static gs_status set_properties(rd_kafka_conf_t *conf, const gs_kafka_property *properties,
                                gs_error *err)
{
    gs_status status = GS_OK;
    for (; status == GS_OK && properties && properties->name; properties++)
        status = set_property(conf, *properties, err);
    return status;
}

gs_kafka_options gs_kafka_options_with(const gs_kafka_options *options,
                                       const gs_kafka_property *invariants)
{
    gs_kafka_options joined = {.brokers = options->brokers};
    for (size_t i = 0; i < options->properties.count; i++)
        *gs_list_add(&joined.properties) = options->properties.items[i];
    for (; invariants->name; invariants++)
        *gs_list_add(&joined.properties) = *invariants;
    return joined;
}

const char *gs_kafka_property_value(const gs_kafka_options *options, const char *name)
{
    for (size_t i = options->properties.count; i-- > 0;)
        if (strcmp(options->properties.items[i].name, name) == 0)
            return options->properties.items[i].value;
    return NULL;
}

gs_status gs_kafka_check_property(gs_kafka_property property, gs_error *err)
{
    for (const gs_kafka_property *fixed = consumer_invariants; fixed->name; fixed++)
        if (strcmp(fixed->name, property.name) == 0 && strcmp(fixed->value, property.value) != 0)
            return gs_fail(err, GS_BAD_CONFIG,
                           "\"%s\" cannot be changed: the table keeps the offsets, and "
                           "source.kafka.start says where a new table begins",
                           property.name);
    if (gs_text_starts_with(property.name, "sasl.kerberos.") &&
        strcmp(property.name + 14, "service.name") != 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "\"%s\" is not used: one Kerberos login serves all servers; name the keytab "
                       "in security.keytab or --keytab",
                       property.name);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    gs_status status = set_property(conf, property, err);
    rd_kafka_conf_destroy(conf);
    return status;
}

/* An outage repeats itself for every broker and every attempt. */
static void complain(const char *message)
{
    static _Atomic int64_t next_ms;
    int64_t now_ms = gs_monotonic_ms();
    if (now_ms >= next_ms) {
        next_ms = now_ms + COMPLAINT_EVERY_MS;
        gs_log(GS_LOG_WARNING, "Kafka: %s", message);
    }
}

static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *message)
{
    (void)client;
    /* One set of properties serves consumers and producers, so each finds some that are not its
     * own. A failed transaction is reported by whoever began it. */
    if (strcmp(facility, "CONFWARN") == 0 || strcmp(facility, "TXNERR") == 0)
        return;
    if (level == LOG_DEBUG)
        gs_log(GS_LOG_INFO, "Kafka: %s", message);
    else if (level <= LOG_WARNING)
        complain(message);
}

static void on_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client, (void)code, (void)context;
    complain(reason);
}

static bool begins_with(const rd_kafka_conf_t *conf, const char *name, const char *start)
{
    char value[32] = "";
    rd_kafka_conf_get(conf, name, value, &(size_t){sizeof value});
    return gs_text_starts_with(value, start);
}

/* A connection needs the ticket only while it logs in, at first or when the broker asks again. */
static rd_kafka_resp_err_t renew_ticket(rd_kafka_t *client, int32_t broker, const char *protocol,
                                        const char *host, int port, const char *state,
                                        void *context)
{
    (void)client, (void)broker, (void)protocol, (void)host, (void)port, (void)context;
    gs_error err;
    if (strcmp(state, "AUTH_HANDSHAKE") == 0 && gs_kerberos_log_in(&err) != GS_OK)
        complain(err.message);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t watch_logins(rd_kafka_t *client, const rd_kafka_conf_t *conf,
                                        void *context,
                                        char *reason, /* NOLINT(readability-non-const-parameter) */
                                        size_t reason_size)
{
    (void)conf, (void)context, (void)reason, (void)reason_size;
    return rd_kafka_interceptor_add_on_broker_state_change(client, "kerberos", renew_ticket, NULL);
}

static gs_status prepare_kerberos(rd_kafka_conf_t *conf, gs_error *err)
{
    if (!begins_with(conf, "security.protocol", "sasl") ||
        !begins_with(conf, "sasl.mechanism", "GSSAPI"))
        return GS_OK;
    rd_kafka_conf_interceptor_add_on_new(conf, "kerberos", watch_logins, NULL);
    return gs_kerberos_log_in(err) == GS_BAD_CONFIG ? gs_fail_in(err, GS_BAD_CONFIG, "Kafka")
                                                    : GS_OK;
}

gs_status gs_kafka_configure(const gs_kafka_options *options, rd_kafka_type_t type,
                             const gs_kafka_property *defaults, rd_kafka_conf_t **out,
                             gs_error *err)
{
    bool consumes = type == RD_KAFKA_CONSUMER;
    const gs_kafka_property brokers[] = {{"bootstrap.servers", options->brokers}, {0}};
    const gs_kafka_property *layers[] = {shared_defaults,
                                         consumes ? consumer_defaults : producer_defaults,
                                         consumes ? consumer_invariants : NULL, brokers, defaults};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);

    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < GS_COUNT(layers); i++)
        status = set_properties(conf, layers[i], err);
    for (size_t i = 0; status == GS_OK && i < options->properties.count; i++)
        status = set_property(conf, options->properties.items[i], err);
    if (status == GS_OK)
        status = prepare_kerberos(conf, err);
    return gs_hand_over(status, conf, rd_kafka_conf_destroy, out);
}

static rd_kafka_resp_err_t free_block(void *block)
{
    free(block);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void *gs_kafka_alloc_with(rd_kafka_conf_t *conf, const char *name, size_t size)
{
    void *block = gs_alloc(1, size);
    rd_kafka_conf_interceptor_add_on_conf_destroy(conf, name, free_block, block);
    return block;
}

gs_status gs_kafka_start(rd_kafka_type_t type, rd_kafka_conf_t *conf, rd_kafka_t **out,
                         gs_error *err)
{
    char reason[512];
    gs_kafka_keep_reconnecting(conf);
    *out = rd_kafka_new(type, conf, reason, sizeof reason);
    if (*out)
        return GS_OK;
    rd_kafka_conf_destroy(conf);
    return gs_fail(err, GS_BAD_CONFIG, "Kafka: %s", reason);
}

gs_status gs_kafka_connect(const gs_kafka_options *options, rd_kafka_t **out, gs_error *err)
{
    rd_kafka_conf_t *conf;
    *out = NULL;
    gs_status status = gs_kafka_configure(options, RD_KAFKA_CONSUMER, NULL, &conf, err);
    return status == GS_OK ? gs_kafka_start(RD_KAFKA_CONSUMER, conf, out, err) : status;
}

static void *destroy(void *client)
{
    rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* librdkafka may leak a reference to a partition whose topic is deleted, and its destructor then
 * waits for ever. Such a client is left behind, with its idle threads. */
void gs_kafka_close(rd_kafka_t *client)
{
    gs_thread thread;
    if (!client || gs_thread_start(&thread, destroy, client, &(gs_error){0}) != GS_OK)
        return;
    struct timespec until = {.tv_sec = time(NULL) + CLOSE_TIMEOUT_S};
    if (pthread_timedjoin_np(thread.id, NULL, &until) != 0)
        pthread_detach(thread.id);
}

gs_status gs_kafka_status(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        return GS_OK;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
        return GS_BAD_CONFIG;
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
        return GS_FAILED;
    default:
        return GS_UNAVAILABLE;
    }
}

gs_status gs_kafka_fail_with(const rd_kafka_message_t *error, gs_error *err)
{
    return gs_fail(err, gs_kafka_status(error->err), "Kafka: %s", rd_kafka_message_errstr(error));
}

gs_bytes gs_kafka_schema_id(const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers;
    const void *data = NULL;
    size_t size = 0;
    if (!rd_kafka_message_headers(message, &headers))
        rd_kafka_header_get_last(headers, "__value_schema_id", &data, &size);
    return (gs_bytes){data, size};
}

gs_kafka_request gs_kafka_request_begin(rd_kafka_t *client, int timeout_ms)
{
    gs_kafka_request asked = {rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY),
                              rd_kafka_queue_new(client), NULL, timeout_ms};
    rd_kafka_AdminOptions_set_request_timeout(asked.options, timeout_ms, NULL, 0);
    rd_kafka_AdminOptions_set_operation_timeout(asked.options, timeout_ms, NULL, 0);
    return asked;
}

gs_status gs_kafka_request_await(gs_kafka_request *asked, gs_error *err)
{
    asked->reply = rd_kafka_queue_poll(asked->replies, 2 * asked->timeout_ms);
    if (!asked->reply)
        return gs_fail(err, GS_UNAVAILABLE, "no broker answers");
    rd_kafka_resp_err_t code = rd_kafka_event_error(asked->reply);
    return code ? gs_fail(err, gs_kafka_status(code), "%s",
                          rd_kafka_event_error_string(asked->reply))
                : GS_OK;
}

void gs_kafka_request_end(gs_kafka_request *asked)
{
    rd_kafka_event_destroy(asked->reply);
    rd_kafka_queue_destroy(asked->replies);
    rd_kafka_AdminOptions_destroy(asked->options);
}

static gs_status read_description(rd_kafka_event_t *reply, gs_kafka_topic *out, gs_error *err)
{
    size_t count;
    const rd_kafka_TopicDescription_t *description =
        *rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(reply), &count);
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(description));
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return gs_fail(err, GS_NOT_FOUND, "it does not exist");
    if (code)
        return gs_fail(err, gs_kafka_status(code), "%s", rd_kafka_err2str(code));

    snprintf(out->id, sizeof out->id, "%s",
             rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(description)));
    rd_kafka_TopicDescription_partitions(description, &count);
    out->partitions = (int32_t)count;
    return GS_OK;
}

gs_status gs_kafka_describe(rd_kafka_t *client, const char *topic, gs_kafka_topic *out,
                            gs_error *err)
{
    rd_kafka_TopicCollection_t *names = rd_kafka_TopicCollection_of_topic_names(&topic, 1);
    gs_kafka_request asked = gs_kafka_request_begin(client, REQUEST_TIMEOUT_MS);
    rd_kafka_DescribeTopics(client, names, asked.options, asked.replies);
    gs_status status = gs_kafka_request_await(&asked, err);
    if (status == GS_OK)
        status = read_description(asked.reply, out, err);
    gs_kafka_request_end(&asked);
    rd_kafka_TopicCollection_destroy(names);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "Kafka topic \"%s\"", topic);
}

static gs_status list_offsets(rd_kafka_t *client, const char *topic, int32_t partitions,
                              int64_t time_ms, int64_t *offsets, gs_error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(partitions);
    for (int32_t i = 0; i < partitions; i++)
        if (offsets[i] < 0)
            rd_kafka_topic_partition_list_add(list, topic, i)->offset = time_ms;
    rd_kafka_resp_err_t code = list->cnt
                                   ? rd_kafka_offsets_for_times(client, list, REQUEST_TIMEOUT_MS)
                                   : RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int i = 0; i < list->cnt && !code; i++) {
        code = list->elems[i].err;
        offsets[list->elems[i].partition] = list->elems[i].offset;
        if (!code && time_ms < 0 && list->elems[i].offset < 0)
            code = RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE;
    }
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        return gs_fail(err, gs_kafka_status(code),
                       "Kafka topic \"%s\": cannot list its offsets: %s", topic,
                       rd_kafka_err2str(code));
    return GS_OK;
}

gs_status gs_kafka_offsets_at(rd_kafka_t *client, const char *topic, int32_t partitions,
                              int64_t time_ms, int64_t *offsets, gs_error *err)
{
    for (int32_t i = 0; i < partitions; i++)
        offsets[i] = -1;
    gs_status status = list_offsets(client, topic, partitions, time_ms, offsets, err);
    return status == GS_OK
               ? list_offsets(client, topic, partitions, RD_KAFKA_OFFSET_END, offsets, err)
               : status;
}
