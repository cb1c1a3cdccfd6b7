#include "pipeline/exchange/sender.h"

#include "core/clock.h"

enum {
    PAUSE_MS = 20
};

typedef struct {
    gs_source base;
    const gs_exchange *exchange;
    gs_source *kafka;
    gs_sender *sender;
    gs_saved_offsets *saved;
    int64_t last_read_ms, backlog;
    bool is_behind, has_sent_all;
} exchange_source;

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    exchange_source *source = (exchange_source *)base;
    gs_checkpoint *positions = gs_checkpoint_copy(checkpoint);
    gs_kafka_group_require_seek(gs_kafka_source_group(source->kafka));
    gs_status status = gs_sender_take_over(source->sender, positions, err);
    if (status == GS_OK)
        status = source->kafka->seek(source->kafka, positions, err);
    gs_checkpoint_free(positions);
    source->last_read_ms = gs_monotonic_ms();
    return status;
}

static void pause_source(gs_source *base)
{
    gs_source *kafka = ((exchange_source *)base)->kafka;
    kafka->pause(kafka);
}

static gs_status read_unless_congested(gs_source *base, gs_source_batch *out, gs_error *err)
{
    exchange_source *source = (exchange_source *)base;
    if (source->exchange->is_congested) {
        gs_sleep_ms(PAUSE_MS);
        if (gs_monotonic_ms() - source->last_read_ms > GS_PAUSE_AFTER_MS)
            pause_source(base);
        out->backlog = source->backlog;
        out->is_behind = source->is_behind;
        return GS_OK;
    }
    gs_status status = source->kafka->read(source->kafka, out, err);
    source->last_read_ms = gs_monotonic_ms();
    source->backlog = out->backlog;
    source->is_behind = out->is_behind;
    return status;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    exchange_source *source = (exchange_source *)base;
    gs_checkpoint *positions = gs_checkpoint_copy(checkpoint);
    gs_exchange_state *state = gs_sender_state(source->sender);
    source->has_sent_all = gs_exchange_state_apply(state, positions, &(gs_error){0}) == GS_OK &&
                           source->kafka->is_finished(source->kafka, positions);
    gs_exchange_state_free(state);
    gs_checkpoint_free(positions);
    return source->has_sent_all;
}

static void close_source(gs_source *base)
{
    exchange_source *source = (exchange_source *)base;
    /* Without this sample, the saved offsets are merely older. */
    if (source->has_sent_all)
        gs_saved_offsets_sample(source->saved, gs_sender_state(source->sender), &(gs_error){0});
    gs_sender_free(source->sender);
    source->kafka->close(source->kafka);
    free(source);
}

/* Rows wait for their transaction anyway, and each fetch wakes three threads. Beside a user's
 * smaller limit or longer wait, however, this would throttle the source. */
static void prefer_large_fetches(gs_kafka_options *client)
{
    for (size_t i = 0; i < client->properties.count; i++)
        if (strstr(client->properties.items[i].name, "fetch"))
            return;
    *gs_list_add(&client->properties) = (gs_kafka_property){"fetch.min.bytes", "524288"};
}

gs_status gs_exchange_source_open(const gs_exchange *exchange, gs_kafka_source_options options,
                                  gs_balancer *balancer, gs_saved_offsets *saved,
                                  gs_conformer *feed, gs_source **out, gs_output **output,
                                  gs_error *err)
{
    /* Only such a consumer is made to wait for the transactions of a partition's last owner. */
    const gs_kafka_property invariants[] = {
        {"isolation.level", "read_committed"}, {"group.id", exchange->group}, {0}};
    gs_kafka_options client = gs_kafka_options_with(options.kafka, invariants);
    prefer_large_fetches(&client);
    options.kafka = &client;
    gs_source *kafka;
    gs_status status = gs_kafka_source_open(&options, &kafka, err);
    free(client.properties.items);
    if (status != GS_OK)
        return status;

    exchange_source *source = gs_new(
        exchange_source,
        {seek, read_unless_congested, is_finished, close_source, .pause = pause_source}, exchange,
        kafka, .sender = gs_sender_new(exchange, kafka, balancer, saved, feed), .saved = saved);
    *out = &source->base;
    *output = gs_sender_output(source->sender);
    return GS_OK;
}
