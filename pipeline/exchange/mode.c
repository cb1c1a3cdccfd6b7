#include "pipeline/exchange/mode.h"

#include "core/backoff.h"
#include "core/log.h"
#include "enrich/partition/plan.h"
#include "io/kafka/admin.h"
#include "io/kafka/kafka.h"
#include "pipeline/exchange/overlap.h"
#include "pipeline/exchange/state.h"

static const gs_kafka_property rows_settings[] = {
    {"cleanup.policy", "delete"},   {"retention.ms", "-1"},
    {"retention.bytes", "-1"},      {"max.message.bytes", GS_LARGEST_KAFKA_MESSAGE},
    {"segment.bytes", "268435456"}, {0},
};

static const gs_kafka_property state_settings[] = {
    {"cleanup.policy", "compact"},
    {"max.message.bytes", GS_LARGEST_KAFKA_MESSAGE},
    /* A worker that starts reads the last segment whole. */
    {"segment.bytes", "16777216"},
    {0},
};

bool gs_mode_suits(const gs_exchange *exchange, const char *group)
{
    const gs_settings *settings = exchange->settings;
    /* A second group would read every record again, and nothing would fence it. */
    return settings->exchange.is_enabled && !exchange->is_draining &&
           strcmp(exchange->group, group) == 0 &&
           (size_t)exchange->partitions == settings->balance.partitions;
}

typedef struct step step;

/* Makes the rest of the change. GS_NOT_FOUND if it is too early. */
typedef gs_status step_preparer(const step *taken, gs_checkpoint *checkpoint, gs_error *err);

struct step {
    const json_t *from;
    json_t *to;
    step_preparer *prepare;
    const gs_exchange *exchange;
    bool is_taken;
};

static gs_status plan_step(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    step *taken = context;
    gs_checkpoint *checkpoint;
    gs_status status = gs_checkpoint_read(table, &checkpoint, err);
    if (status == GS_OK && gs_checkpoint_check_mode(checkpoint, taken->from, err) != GS_OK)
        status = GS_NOT_FOUND;
    if (status == GS_OK && taken->prepare)
        status = taken->prepare(taken, checkpoint, err);
    taken->is_taken = status == GS_OK;
    if (taken->is_taken)
        gs_checkpoint_change_mode(checkpoint, taken->to, change);
    gs_checkpoint_free(checkpoint);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status take_step(gs_table *table, step *wanted, gs_error *err)
{
    gs_status status = gs_retry(
        gs_name_outage(err, gs_table_commit(table, plan_step, wanted, err), GS_OUTAGE_KAFKA), err);
    json_decref(wanted->to);
    return status;
}

static void delete_topics(const gs_exchange *exchange)
{
    gs_error err;
    if (gs_kafka_delete_topic(exchange->admin, exchange->rows.name, &err) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s; it is no longer used", err.message);
    if (gs_kafka_delete_topic(exchange->admin, exchange->state.name, &err) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s; it is no longer used", err.message);
}

static gs_status make_topic(rd_kafka_t *admin, const char *name, int32_t partitions,
                            const gs_kafka_property *settings, gs_kafka_topic *out, gs_error *err)
{
    gs_backoff backoff = {0};
    gs_status status;
    do {
        status = gs_kafka_create_topic(admin, name, partitions, settings, err);
        if (status == GS_OK)
            status = gs_kafka_describe(admin, name, out, err);
        status = status == GS_NOT_FOUND ? GS_UNAVAILABLE : status;
    } while (gs_backoff_retry(&backoff, gs_name_outage(err, status, GS_OUTAGE_KAFKA), err));
    return status;
}

/* From offset 0, and not from the earliest, so that rows which are trimmed away show as a gap. */
static gs_status start_positions(const step *taken, gs_checkpoint *checkpoint, gs_error *err)
{
    (void)err;
    const gs_exchange *exchange = taken->exchange;
    for (int32_t i = 0; i < exchange->partitions; i++)
        gs_checkpoint_set_position(checkpoint, exchange->rows.name, i,
                                   gs_source_offset_at(exchange->rows.id, 0));
    return GS_OK;
}

static gs_status record(gs_table *table, const gs_exchange *fresh, gs_error *err)
{
    step begin = {
        .to = json_pack("{s{ss ss} s{ss ss} ss si}", "rows", "name", fresh->rows.name, "id",
                        fresh->rows.id, "state", "name", fresh->state.name, "id", fresh->state.id,
                        "group", fresh->group, "partitions", fresh->partitions),
        .prepare = start_positions,
        .exchange = fresh,
    };
    gs_status status = take_step(table, &begin, err);
    gs_checkpoint *now = NULL;
    if (status == GS_OK)
        status = gs_checkpoint_read(table, &now, err);
    /* The table is asked, since a commit whose reply was lost looks like another worker's. */
    if (status == GS_OK && gs_checkpoint_position(now, fresh->rows.name, 0).offset == GS_NO_OFFSET)
        delete_topics(fresh);
    else if (status == GS_OK)
        gs_log(GS_LOG_INFO, "made the exchange %s", fresh->rows.name);
    gs_checkpoint_free(now);
    return status;
}

gs_status gs_mode_begin_exchange(gs_table *table, const gs_settings *settings, const char *group,
                                 gs_error *err)
{
    char *stem = gs_format("%s-%s-%.8s", settings->exchange.topic_prefix, gs_table_uuid(table),
                           gs_uuid_new().text);
    char *rows_name = gs_format("%s-rows", stem), *state_name = gs_format("%s-state", stem);
    gs_kafka_topic rows, state;
    gs_exchange fresh = {.rows = {rows_name, rows.id},
                         .state = {state_name, state.id},
                         .group = group,
                         .partitions = (int32_t)settings->balance.partitions};
    gs_status status = gs_exchange_connect(settings, &fresh.admin, err);
    if (status == GS_OK)
        status = make_topic(fresh.admin, rows_name, fresh.partitions, rows_settings, &rows, err);
    if (status == GS_OK)
        status = make_topic(fresh.admin, state_name, 1, state_settings, &state, err);
    if (status == GS_OK)
        status = record(table, &fresh, err);
    gs_kafka_close(fresh.admin);
    free(state_name);
    free(rows_name);
    free(stem);
    return status;
}

gs_status gs_mode_begin_draining(gs_table *table, const gs_exchange *exchange, gs_error *err)
{
    step drain = {.from = exchange->record, .to = json_deep_copy(exchange->record)};
    json_object_set_new(drain.to, "draining", json_true());
    return take_step(table, &drain, err);
}

/* This holds even while a stalled worker goes on sending, because of the order of the three reads:
 * the table, the state, the ends. A transaction whose rows are in the table was committed before
 * the state was read. One that is in the state has its rows before the ends, and so in the table.
 */
static gs_status adopt_positions(const step *taken, gs_checkpoint *checkpoint, gs_error *err)
{
    const gs_exchange *exchange = taken->exchange;
    int64_t ends[GS_MAX_PARTITIONS];
    gs_exchange_state *state = gs_exchange_state_new(exchange);
    gs_status status = gs_exchange_state_catch_up(state, err);
    if (status == GS_OK)
        status = gs_exchange_ends(exchange, exchange->rows, ends, err);
    if (status == GS_OK && !gs_exchange_is_passed(exchange, checkpoint, ends))
        status = GS_NOT_FOUND;
    if (status == GS_OK)
        status = gs_exchange_state_apply(state, checkpoint, err);
    gs_checkpoint_forget(checkpoint, exchange->rows.name);
    gs_exchange_state_free(state);
    return status;
}

static gs_status end_with(gs_table *table, const gs_exchange *exchange, step_preparer *prepare,
                          gs_error *err)
{
    step end = {.from = exchange->record, .prepare = prepare, .exchange = exchange};
    gs_status status = take_step(table, &end, err);
    if (status == GS_OK && end.is_taken)
        delete_topics(exchange);
    return status;
}

gs_status gs_mode_end_exchange(gs_table *table, const gs_exchange *exchange, gs_error *err)
{
    return end_with(table, exchange, adopt_positions, err);
}

/* The ends are asked after the table was read, so each record that it has lies before them. */
static gs_status fall_back(const step *taken, gs_checkpoint *checkpoint, gs_error *err)
{
    const gs_exchange *exchange = taken->exchange;
    gs_checkpoint_forget(checkpoint, exchange->rows.name);
    return gs_overlap_record(checkpoint, exchange->admin, &exchange->settings->source.topics, err);
}

gs_status gs_mode_recover(gs_table *table, const gs_exchange *exchange, gs_status failure,
                          gs_error *err)
{
    gs_error cause;
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_exchange_is_lost(exchange) ? end_with(table, exchange, fall_back, err)
                                                     : gs_table_refresh(table, &cause);
    if (status == GS_OK)
        status = gs_checkpoint_read(table, &checkpoint, &cause);
    bool was_lost = status == GS_OK && gs_overlap_losses(checkpoint) > exchange->earlier_losses;
    gs_checkpoint_free(checkpoint);
    if (!was_lost)
        return failure;
    gs_log(GS_LOG_WARNING,
           "the exchange %s was deleted; reading the source again from the table's saved offsets, "
           "and leaving out the records that the table has",
           exchange->rows.name);
    return GS_OK;
}
