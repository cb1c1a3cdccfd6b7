#include "pipeline/exchange/state.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"

#include <inttypes.h>

#define PLAN_KEY "plan"
#define POSITION_KEYS "position/"

enum {
    FORMAT_VERSION = 1,
    CATCH_UP_TIMEOUT_MS = 3000,
    POLL_MS = 50,
    REAL_DIGITS = 9,
};

struct gs_exchange_state {
    const gs_exchange *exchange;
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    int64_t next;
    json_t *texts; /* by key; most are replaced before anyone asks for them */
};

static gs_status start_reading(gs_exchange_state *state, gs_error *err)
{
    static const gs_kafka_property invariants[] = {
        {"isolation.level", "read_committed"},
        {"queued.max.messages.kbytes", "8192"},
        /* It is looked at once a transaction, and need not wake for each of every worker's. */
        {"fetch.min.bytes", "65536"},
        {"fetch.wait.max.ms", "500"},
        {0},
    };
    gs_kafka_options options =
        gs_kafka_options_with(&state->exchange->settings->source.kafka, invariants);
    gs_status status = gs_kafka_connect(&options, &state->client, err);
    free(options.properties.items);
    if (status != GS_OK)
        return status;
    state->topic = rd_kafka_topic_new(state->client, state->exchange->state.name, NULL);
    if (!state->topic || rd_kafka_consume_start(state->topic, 0, RD_KAFKA_OFFSET_BEGINNING) != 0)
        return gs_fail(err, GS_FAILED, "cannot read Kafka topic %s: %s",
                       state->exchange->state.name, rd_kafka_err2str(rd_kafka_last_error()));
    return GS_OK;
}

static void stop_reading(gs_exchange_state *state)
{
    if (state->topic) {
        rd_kafka_consume_stop(state->topic, 0);
        rd_kafka_topic_destroy(state->topic);
    }
    gs_kafka_close(state->client);
    *state = (gs_exchange_state){.exchange = state->exchange, .texts = state->texts};
}

static gs_status keep_reading(gs_exchange_state *state, gs_error *err)
{
    gs_status status = state->client ? GS_OK : start_reading(state, err);
    if (status == GS_OK)
        rd_kafka_poll(state->client, 0);
    else
        stop_reading(state);
    return status;
}

gs_exchange_state *gs_exchange_state_new(const gs_exchange *exchange)
{
    gs_exchange_state *state = gs_alloc(1, sizeof *state);
    state->exchange = exchange;
    state->texts = json_object();
    return state;
}

gs_exchange_state *gs_exchange_state_copy(const gs_exchange_state *state)
{
    gs_exchange_state *copy = gs_exchange_state_new(state->exchange);
    json_object_update(copy->texts, state->texts);
    return copy;
}

void gs_exchange_state_free(gs_exchange_state *state)
{
    if (!state)
        return;
    stop_reading(state);
    json_decref(state->texts);
    free(state);
}

/* GS_NOT_FOUND if nothing came in time. */
static gs_status take_in_one(gs_exchange_state *state, int timeout_ms, gs_error *err)
{
    rd_kafka_message_t *message = rd_kafka_consume(state->topic, 0, timeout_ms);
    if (!message)
        return GS_NOT_FOUND;
    gs_status status = GS_OK;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        state->next = message->offset;
    } else if (message->err) {
        status = gs_fail(err, gs_kafka_status(message->err), "cannot read Kafka topic %s: %s",
                         state->exchange->state.name, rd_kafka_message_errstr(message));
    } else {
        json_object_setn_new(state->texts, message->key, message->key_len,
                             json_stringn_nocheck(message->payload, message->len));
        state->next = message->offset + 1;
    }
    rd_kafka_message_destroy(message);
    /* The next reader begins at the beginning, and so needs no trust in this one's place. */
    if (status != GS_OK)
        stop_reading(state);
    return status;
}

void gs_exchange_state_follow(gs_exchange_state *state)
{
    gs_error unheeded;
    if (keep_reading(state, &unheeded) != GS_OK)
        return;
    while (take_in_one(state, 0, &unheeded) == GS_OK)
        continue;
}

gs_status gs_exchange_state_catch_up(gs_exchange_state *state, gs_error *err)
{
    int64_t end, until_ms = gs_monotonic_ms() + CATCH_UP_TIMEOUT_MS;
    gs_status status = gs_exchange_ends(state->exchange, state->exchange->state, &end, err);
    if (status == GS_OK)
        status = keep_reading(state, err);
    while (status == GS_OK && state->next < end) {
        status = take_in_one(state, POLL_MS, err);
        if (status == GS_NOT_FOUND)
            status = gs_monotonic_ms() < until_ms
                         ? GS_OK
                         : gs_fail(err, GS_UNAVAILABLE, "a transaction is open in Kafka topic %s",
                                   state->exchange->state.name);
    }
    return status;
}

static json_t *parse(const json_t *text)
{
    return gs_json_parse(gs_json_bytes(text));
}

static bool apply_position(json_t *record, gs_checkpoint *checkpoint)
{
    int version, partition, epoch = 0;
    const char *topic, *id;
    json_int_t offset, epoch_offset = 0;
    if (json_unpack(record, "{si ss si ss sI s?[Ii]}", "version", &version, "topic", &topic,
                    "partition", &partition, "id", &id, "offset", &offset, "epoch", &epoch_offset,
                    &epoch) != 0 ||
        version != FORMAT_VERSION)
        return false;
    gs_source_offset position = gs_source_offset_at(id, offset);
    position.epoch = (gs_leader_epoch){epoch, epoch_offset};
    gs_checkpoint_set_position(checkpoint, topic, partition, position);
    return true;
}

gs_status gs_exchange_state_apply(const gs_exchange_state *state, gs_checkpoint *checkpoint,
                                  gs_error *err)
{
    const char *key;
    json_t *text;
    json_object_foreach(state->texts, key, text)
    {
        if (!gs_text_starts_with(key, POSITION_KEYS))
            continue;
        json_t *record = parse(text);
        bool is_understood = apply_position(record, checkpoint);
        json_decref(record);
        if (!is_understood)
            return gs_fail(err, GS_FAILED,
                           "%s in Kafka topic %s was not written by this version of geosluice", key,
                           state->exchange->state.name);
    }
    return GS_OK;
}

json_t *gs_exchange_state_take_plan(gs_exchange_state *state)
{
    json_t *plan = parse(json_object_get(state->texts, PLAN_KEY));
    json_object_del(state->texts, PLAN_KEY);
    return plan;
}

json_t *gs_exchange_state_take_loads(gs_exchange_state *state)
{
    json_t *loads = json_object(), *text;
    const char *key;
    void *next;
    json_object_foreach_safe(state->texts, next, key, text)
    {
        if (gs_text_starts_with(key, GS_LOAD_KEYS)) {
            json_object_set(loads, key, text);
            json_object_del(state->texts, key);
        }
    }
    return loads;
}

gs_status gs_exchange_send_load(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                const char *key, gs_buffer *load, gs_error *err)
{
    return gs_kafka_transactor_send(transactor, exchange->state.name, 0, key, load, err);
}

static gs_status send_json(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                           const char *key, const json_t *record, gs_error *err)
{
    gs_buffer value = {.data = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS))};
    value.size = strlen(value.data);
    return gs_kafka_transactor_send(transactor, exchange->state.name, 0, key, &value, err);
}

gs_status gs_exchange_send_plan(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                const json_t *plan, gs_error *err)
{
    return send_json(exchange, transactor, PLAN_KEY, plan, err);
}

gs_status gs_exchange_send_position(const gs_exchange *exchange, gs_kafka_transactor *transactor,
                                    const gs_offset_range *range, gs_error *err)
{
    char *key = gs_format(POSITION_KEYS "%s/%" PRId32, range->source, range->partition);
    json_t *record = json_pack("{si ss si ss sI s[Ii]}", "version", FORMAT_VERSION, "topic",
                               range->source, "partition", range->partition, "id", range->to.id,
                               "offset", (json_int_t)range->to.offset, "epoch",
                               (json_int_t)range->to.epoch.next_offset, range->to.epoch.number);
    gs_status status = send_json(exchange, transactor, key, record, err);
    json_decref(record);
    free(key);
    return status;
}
