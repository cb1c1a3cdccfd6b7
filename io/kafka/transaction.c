#include "io/kafka/transaction.h"

#include "core/clock.h"

enum {
    QUESTION_TIMEOUT_MS = 3000,
    SEND_TIMEOUT_MS = 10000,
    POLL_MS = 5,
};

struct gs_kafka_transactor {
    const gs_kafka_options *options;
    char *id;
    rd_kafka_t *client;
    bool is_registered, is_open;
    rd_kafka_consumer_group_metadata_t *membership;
};

gs_kafka_transactor *gs_kafka_transactor_new(const gs_kafka_options *options, const char *id)
{
    return gs_new(gs_kafka_transactor, .options = options, .id = gs_strdup(id));
}

static void disconnect(gs_kafka_transactor *transactor)
{
    gs_kafka_close(transactor->client);
    transactor->client = NULL;
    transactor->is_registered = transactor->is_open = false;
}

/* What cannot be aborted is ended by the broker when a new client registers under the same id. */
static void abandon(gs_kafka_transactor *transactor)
{
    if (!transactor->client)
        return;
    rd_kafka_error_t *error =
        transactor->is_open ? rd_kafka_abort_transaction(transactor->client, QUESTION_TIMEOUT_MS)
                            : NULL;
    transactor->is_open = false;
    if (error || rd_kafka_fatal_error(transactor->client, NULL, 0))
        disconnect(transactor);
    rd_kafka_error_destroy(error);
}

static void forget_membership(gs_kafka_transactor *transactor)
{
    if (transactor->membership)
        rd_kafka_consumer_group_metadata_destroy(transactor->membership);
    transactor->membership = NULL;
}

void gs_kafka_transactor_free(gs_kafka_transactor *transactor)
{
    if (!transactor)
        return;
    abandon(transactor);
    disconnect(transactor);
    forget_membership(transactor);
    free(transactor->id);
    free(transactor);
}

/* Takes `error`, which may be NULL. One that a fresh start may cure becomes `curable`. */
static gs_status status_of(rd_kafka_error_t *error, gs_status curable, gs_error *err)
{
    if (!error)
        return GS_OK;
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    gs_status status = gs_kafka_status(code);
    if (code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION || code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
        gs_error_set(err, "the Kafka group changed during a transaction");
    else
        gs_error_set(err, "a Kafka transaction failed: %s", rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return status == GS_UNAVAILABLE || code == RD_KAFKA_RESP_ERR__FATAL ? curable : status;
}

static gs_status start_client(gs_kafka_transactor *transactor, gs_error *err)
{
    static const gs_kafka_property defaults[] = {
        /* A dead worker's transaction holds up all readers for this long. */
        {"transaction.timeout.ms", "15000"},
        /* Nobody can read a message before the commit, which sends all that linger. */
        {"linger.ms", "1000"},
        {0},
    };
    const gs_kafka_property invariants[] = {
        {"transactional.id", transactor->id},
        {"message.max.bytes", GS_LARGEST_KAFKA_MESSAGE},
        {"queue.buffering.max.kbytes", "131072"},
        {"allow.auto.create.topics", "false"},
        {0},
    };
    gs_kafka_options options = gs_kafka_options_with(transactor->options, invariants);
    rd_kafka_conf_t *conf;
    gs_status status = gs_kafka_configure(&options, RD_KAFKA_PRODUCER, defaults, &conf, err);
    free(options.properties.items);
    return status == GS_OK ? gs_kafka_start(RD_KAFKA_PRODUCER, conf, &transactor->client, err)
                           : status;
}

static gs_status get_ready(gs_kafka_transactor *transactor, gs_error *err)
{
    abandon(transactor);
    gs_status status = transactor->client ? GS_OK : start_client(transactor, err);
    if (status != GS_OK || transactor->is_registered)
        return status;
    rd_kafka_poll(transactor->client, 0);
    status = status_of(rd_kafka_init_transactions(transactor->client, QUESTION_TIMEOUT_MS),
                       GS_UNAVAILABLE, err);
    transactor->is_registered = status == GS_OK;
    return status;
}

/* The brokers withhold a partition's group offset while a transaction is about to set it. */
static gs_status await_earlier_owners(rd_kafka_t *member, rd_kafka_topic_partition_list_t *owned,
                                      gs_error *err)
{
    rd_kafka_resp_err_t code = rd_kafka_committed(member, owned, QUESTION_TIMEOUT_MS);
    for (int i = 0; i < owned->cnt && !code; i++)
        code = owned->elems[i].err;
    return code ? gs_fail(err, gs_kafka_status(code),
                          "cannot tell yet how another worker's Kafka transaction ends: %s",
                          rd_kafka_err2str(code))
                : GS_OK;
}

/* The brokers do not fence a producer whose group metadata names no member. */
static bool names_a_member(const rd_kafka_consumer_group_metadata_t *membership)
{
    return membership && rd_kafka_consumer_group_metadata_generation_id(membership) > 0 &&
           *rd_kafka_consumer_group_metadata_member_id(membership);
}

gs_status gs_kafka_transactor_take_over(gs_kafka_transactor *transactor, gs_kafka_group *group,
                                        gs_error *err)
{
    gs_status status = get_ready(transactor, err);
    rd_kafka_topic_partition_list_t *owned = gs_kafka_group_partitions(group);
    /* The group metadata is captured now. A later generation's could commit records that were read
     * in this one, after their partition had been to another worker and back. */
    forget_membership(transactor);
    transactor->membership = rd_kafka_consumer_group_metadata(gs_kafka_group_client(group));
    if (status == GS_OK && owned->cnt > 0)
        status = names_a_member(transactor->membership)
                     ? await_earlier_owners(gs_kafka_group_client(group), owned, err)
                     : gs_fail(err, GS_UNAVAILABLE, "the Kafka group has dropped this worker");
    rd_kafka_topic_partition_list_destroy(owned);
    return status;
}

static gs_status begin(gs_kafka_transactor *transactor, gs_error *err)
{
    if (transactor->is_open)
        return GS_OK;
    transactor->is_open = true;
    return status_of(rd_kafka_begin_transaction(transactor->client), GS_CONFLICT, err);
}

gs_status gs_kafka_transactor_send(gs_kafka_transactor *transactor, const char *topic,
                                   int32_t partition, const char *key, gs_buffer *value,
                                   gs_error *err)
{
    gs_status status = begin(transactor, err);
    int64_t until_ms = gs_monotonic_ms() + SEND_TIMEOUT_MS;
    while (status == GS_OK) {
        rd_kafka_resp_err_t code = rd_kafka_producev(
            transactor->client, RD_KAFKA_V_TOPIC(topic), RD_KAFKA_V_PARTITION(partition),
            RD_KAFKA_V_KEY(key, key ? strlen(key) : 0), RD_KAFKA_V_VALUE(value->data, value->size),
            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_FREE), RD_KAFKA_V_END);
        if (!code) {
            *value = (gs_buffer){0};
            return GS_OK;
        }
        if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && gs_monotonic_ms() < until_ms)
            rd_kafka_poll(transactor->client, POLL_MS);
        else
            status = status_of(rd_kafka_error_new(code, "%s: %s", topic, rd_kafka_err2str(code)),
                               GS_CONFLICT, err);
    }
    gs_buffer_free(value);
    return status;
}

gs_status gs_kafka_transactor_commit(gs_kafka_transactor *transactor,
                                     const rd_kafka_topic_partition_list_t *offsets, gs_error *err)
{
    rd_kafka_poll(transactor->client, 0);
    rd_kafka_error_t *error = rd_kafka_send_offsets_to_transaction(
        transactor->client, offsets, transactor->membership, SEND_TIMEOUT_MS);
    if (!error)
        error = rd_kafka_commit_transaction(transactor->client, SEND_TIMEOUT_MS);
    transactor->is_open = error != NULL;
    return status_of(error, GS_CONFLICT, err);
}
