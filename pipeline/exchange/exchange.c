#include "pipeline/exchange/exchange.h"

#include "core/clock.h"
#include "enrich/partition/plan.h"
#include "pipeline/exchange/overlap.h"

/* A broker may not have heard of a new topic yet. To give up too early only costs a recovery. */
enum {
    MISSING_FOR_GOOD_MS = 3000
};

struct gs_exchange_absence {
    _Atomic int64_t rows_since_ms, state_since_ms; /* 0 while the topic is there */
    atomic_bool is_for_good;
};

gs_status gs_exchange_connect(const gs_settings *settings, rd_kafka_t **out, gs_error *err)
{
    static const gs_kafka_property invariants[] = {{"isolation.level", "read_uncommitted"}, {0}};
    gs_kafka_options options = gs_kafka_options_with(&settings->source.kafka, invariants);
    gs_status status = gs_kafka_connect(&options, out, err);
    free(options.properties.items);
    return status;
}

static gs_status read_record(gs_exchange *exchange, gs_error *err)
{
    int is_draining = false;
    if (json_unpack(exchange->record, "{s{ss ss} s{ss ss} ss si s?b}", "rows", "name",
                    &exchange->rows.name, "id", &exchange->rows.id, "state", "name",
                    &exchange->state.name, "id", &exchange->state.id, "group", &exchange->group,
                    "partitions", &exchange->partitions, "draining", &is_draining) != 0 ||
        exchange->partitions < 1 || exchange->partitions > GS_MAX_PARTITIONS)
        return gs_fail(err, GS_FAILED, "the table's record of its exchange is damaged");
    exchange->is_draining = is_draining;
    if (exchange->settings->source.topics.count == 0)
        return gs_fail(err, GS_FAILED,
                       "the table is fed through an exchange in Kafka; to close that, run once "
                       "with the Kafka source and without balance.exchange");
    return GS_OK;
}

gs_status gs_exchange_open(const gs_settings *settings, const gs_checkpoint *checkpoint,
                           gs_exchange **out, gs_error *err)
{
    *out = NULL;
    if (!gs_checkpoint_exchange(checkpoint))
        return GS_OK;
    gs_exchange *exchange = gs_alloc(1, sizeof *exchange);
    exchange->settings = settings;
    exchange->record = json_deep_copy(gs_checkpoint_exchange(checkpoint));
    exchange->earlier_losses = gs_overlap_losses(checkpoint);
    exchange->absence = gs_alloc(1, sizeof *exchange->absence);
    gs_status status = read_record(exchange, err);
    if (status == GS_OK)
        status = gs_exchange_connect(settings, &exchange->admin, err);
    return gs_hand_over(status, exchange, gs_exchange_close, out);
}

void gs_exchange_close(gs_exchange *exchange)
{
    if (!exchange)
        return;
    gs_kafka_close(exchange->admin);
    json_decref(exchange->record);
    free(exchange->absence);
    free(exchange);
}

gs_status gs_exchange_check_topic(const gs_exchange *exchange, gs_exchange_topic topic,
                                  gs_error *err)
{
    struct gs_exchange_absence *absence = exchange->absence;
    _Atomic int64_t *since_ms =
        topic.name == exchange->rows.name ? &absence->rows_since_ms : &absence->state_since_ms;
    gs_kafka_topic found;
    rd_kafka_poll(exchange->admin, 0);
    gs_status status = gs_kafka_describe(exchange->admin, topic.name, &found, err);
    int64_t now_ms = gs_monotonic_ms(), first_ms = *since_ms ? *since_ms : now_ms;
    *since_ms = status == GS_NOT_FOUND ? first_ms : 0;
    if (status == GS_NOT_FOUND && now_ms - first_ms < MISSING_FOR_GOOD_MS)
        return gs_fail_in(err, GS_UNAVAILABLE, "the table's exchange is missing");
    if (status != GS_NOT_FOUND && (status != GS_OK || strcmp(found.id, topic.id) == 0))
        return status;
    absence->is_for_good = true;
    return gs_fail(
        err, GS_FAILED,
        "Kafka topic %s, of the table's exchange, was deleted; the next run goes on from "
        "the source",
        topic.name);
}

bool gs_exchange_is_lost(const gs_exchange *exchange)
{
    return exchange->absence->is_for_good;
}

bool gs_exchange_is_passed(const gs_exchange *exchange, const gs_checkpoint *checkpoint,
                           const int64_t *ends)
{
    for (int32_t i = 0; i < exchange->partitions; i++)
        if (gs_checkpoint_position(checkpoint, exchange->rows.name, i).offset < ends[i])
            return false;
    return true;
}

gs_status gs_exchange_ends(const gs_exchange *exchange, gs_exchange_topic topic, int64_t *ends,
                           gs_error *err)
{
    gs_status status = gs_exchange_check_topic(exchange, topic, err);
    if (status != GS_OK)
        return status;
    int32_t partitions = topic.name == exchange->rows.name ? exchange->partitions : 1;
    return gs_kafka_offsets_at(exchange->admin, topic.name, partitions, RD_KAFKA_OFFSET_END, ends,
                               err);
}
