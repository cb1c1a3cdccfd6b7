#include "pipeline/exchange/sender.h"

#include "core/clock.h"
#include "core/queue.h"
#include "ingest/source/kafka/source.h"
#include "pipeline/exchange/dispatch.h"
#include "pipeline/exchange/state.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    LONGEST_TRANSACTION_MS = 2000
};

struct gs_sender {
    gs_output base;
    const gs_exchange *exchange;
    gs_source *source;
    gs_balancer *balancer;
    gs_kafka_transactor *transactor;
    gs_dispatch *dispatch;
    gs_exchange_state *state;
    pthread_mutex_t state_lock; /* ticks go on while the source's thread takes over */
    gs_saved_offsets *saved;
    gs_conformer *feed;

    /* One for each of the source's partitions. A worker's load goes by the first of its own, so the
     * keys stay few however many workers come and go. */
    gs_strings load_keys;

    /* The open transaction. */
    gs_source_progress progress;
    gs_plan_revision revision;
    int64_t due_ms; /* 0 if there is none */

    _Atomic gs_status status;
    gs_error failure;
};

static void adopt_peers_state(gs_sender *sender)
{
    json_t *plan = gs_exchange_state_take_plan(sender->state),
           *loads = gs_exchange_state_take_loads(sender->state), *load;
    gs_balancer_adopt_plan(sender->balancer, plan);
    const char *key;
    json_object_foreach(loads, key, load) gs_balancer_set_peer_load(sender->balancer, key, load);
    for (size_t i = 0; i < sender->load_keys.count; i++)
        gs_balancer_set_peer_load(sender->balancer, sender->load_keys.items[i], NULL);
    json_decref(plan);
    json_decref(loads);
}

static gs_status send_state(gs_sender *sender, gs_error *err)
{
    const gs_source_progress *progress = &sender->progress;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < progress->ranges.count; i++)
        status = gs_exchange_send_position(sender->exchange, sender->transactor,
                                           &progress->ranges.items[i], err);
    if (status == GS_OK && sender->revision.plan)
        status =
            gs_exchange_send_plan(sender->exchange, sender->transactor, sender->revision.plan, err);
    if (status == GS_OK && sender->revision.plan)
        status = gs_exchange_send_load(sender->exchange, sender->transactor,
                                       sender->load_keys.items[0], &sender->revision.load, err);
    return status;
}

static void forget_transaction(gs_sender *sender)
{
    gs_source_progress_free(&sender->progress);
    gs_plan_revision_free(&sender->revision);
    sender->due_ms = 0;
}

static gs_status commit(gs_sender *sender, gs_error *err)
{
    gs_status status = gs_dispatch_flush(sender->dispatch, err);
    if (status == GS_OK && sender->feed)
        status = gs_conformer_flush_feed(sender->feed, err);
    if (status == GS_OK)
        status = gs_source_verify_topic_id(sender->source, &sender->progress, err);
    if (status == GS_OK)
        status = send_state(sender, err);
    if (status == GS_OK) {
        rd_kafka_topic_partition_list_t *offsets =
            gs_kafka_source_offsets(sender->source, &sender->progress);
        status = gs_kafka_transactor_commit(sender->transactor, offsets, err);
        rd_kafka_topic_partition_list_destroy(offsets);
    }
    forget_transaction(sender);
    gs_exchange_state_follow(sender->state);
    adopt_peers_state(sender);
    return status;
}

static void add(gs_output *base, gs_stream_batch *batch)
{
    gs_sender *sender = (gs_sender *)base;
    if (!sender->due_ms)
        sender->due_ms =
            gs_monotonic_ms() + GS_MIN(sender->exchange->settings->table.commit_interval_ms / 2,
                                       LONGEST_TRANSACTION_MS);
    gs_source_progress_extend(&sender->progress, &batch->source.progress);
    if (batch->revision.plan) {
        gs_plan_revision_free(&sender->revision);
        sender->revision = batch->revision;
        batch->revision = (gs_plan_revision){0};
    }
    gs_error *err = &sender->failure;
    gs_status status = sender->feed
                           ? gs_conformer_publish(sender->feed, &batch->source.decoded.events, err)
                           : GS_OK;
    sender->status = status == GS_OK ? gs_dispatch_add(sender->dispatch, batch, err) : status;
}

static int64_t tick(gs_output *base)
{
    gs_sender *sender = (gs_sender *)base;
    if (sender->status != GS_OK)
        return GS_FOREVER_MS;
    int64_t wait_ms = sender->due_ms - gs_monotonic_ms();
    if (wait_ms > 0)
        return wait_ms;
    if (sender->due_ms)
        sender->status = commit(sender, &sender->failure);
    /* Between transactions, since the table may keep this waiting. */
    if (sender->status == GS_OK && gs_saved_offsets_due_in_ms(sender->saved) == 0)
        sender->status =
            gs_saved_offsets_update(sender->saved, gs_sender_state(sender), &sender->failure);
    return gs_saved_offsets_due_in_ms(sender->saved);
}

static gs_status sender_status(const gs_output *base)
{
    return ((const gs_sender *)base)->status;
}

static gs_status flush(gs_output *base, gs_error *err)
{
    gs_sender *sender = (gs_sender *)base;
    if (sender->due_ms && sender->status == GS_OK)
        sender->status = commit(sender, &sender->failure);
    gs_status status = sender->status;
    if (status == GS_OK)
        return GS_OK;
    *err = sender->failure;
    forget_transaction(sender);
    gs_dispatch_clear(sender->dispatch);
    if (status == GS_CONFLICT)
        sender->status = GS_OK;
    return status;
}

gs_sender *gs_sender_new(const gs_exchange *exchange, gs_source *source, gs_balancer *balancer,
                         gs_saved_offsets *saved, gs_conformer *feed)
{
    gs_sender *sender = gs_alloc(1, sizeof *sender);
    sender->base = (gs_output){add, tick, sender_status, flush};
    sender->exchange = exchange;
    sender->source = source;
    sender->balancer = balancer;
    sender->saved = saved;
    sender->feed = feed;
    pthread_mutex_init(&sender->state_lock, NULL);
    char *id = gs_format("%s-%s", exchange->rows.name, gs_uuid_new().text);
    sender->transactor = gs_kafka_transactor_new(&exchange->settings->source.kafka, id);
    free(id);
    sender->dispatch = gs_dispatch_new(exchange, balancer, sender->transactor);
    sender->state = gs_exchange_state_new(exchange);
    return sender;
}

void gs_sender_free(gs_sender *sender)
{
    if (!sender)
        return;
    forget_transaction(sender);
    gs_exchange_state_free(sender->state);
    gs_dispatch_free(sender->dispatch);
    gs_kafka_transactor_free(sender->transactor);
    gs_strings_free(&sender->load_keys);
    pthread_mutex_destroy(&sender->state_lock);
    free(sender);
}

gs_output *gs_sender_output(gs_sender *sender)
{
    return &sender->base;
}

static void name_loads(gs_sender *sender, gs_kafka_group *group)
{
    rd_kafka_topic_partition_list_t *owned = gs_kafka_group_partitions(group);
    gs_strings_free(&sender->load_keys);
    for (int i = 0; i < owned->cnt; i++)
        *gs_list_add(&sender->load_keys) =
            gs_format(GS_LOAD_KEYS "%s/%" PRId32, owned->elems[i].topic, owned->elems[i].partition);
    rd_kafka_topic_partition_list_destroy(owned);
}

gs_status gs_sender_take_over(gs_sender *sender, gs_checkpoint *checkpoint, gs_error *err)
{
    gs_kafka_group *group = gs_kafka_source_group(sender->source);
    gs_status status = gs_kafka_transactor_take_over(sender->transactor, group, err);
    pthread_mutex_lock(&sender->state_lock);
    if (status == GS_OK)
        status = gs_exchange_state_catch_up(sender->state, err);
    if (status == GS_OK) {
        name_loads(sender, group);
        adopt_peers_state(sender);
        status = gs_exchange_state_apply(sender->state, checkpoint, err);
    }
    pthread_mutex_unlock(&sender->state_lock);
    return status;
}

gs_exchange_state *gs_sender_state(gs_sender *sender)
{
    pthread_mutex_lock(&sender->state_lock);
    gs_exchange_state_follow(sender->state);
    gs_exchange_state *copy = gs_exchange_state_copy(sender->state);
    pthread_mutex_unlock(&sender->state_lock);
    return copy;
}
