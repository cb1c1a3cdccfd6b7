#include "pipeline/exchange/dispatch.h"

#include "enrich/partition/plan.h"
#include "pipeline/exchange/message.h"
#include "sink/microbatch.h"

enum {
    WORTHWHILE_MESSAGE_BYTES = 192 << 10,
    LARGE_MESSAGE_BYTES = 900 << 10,
};

struct gs_dispatch {
    const gs_exchange *exchange;
    const gs_balancer *balancer;
    gs_kafka_transactor *transactor;

    /* What all the rows that are held back have in common. */
    gs_buffer description;
    int64_t reference_version;

    gs_batch held[GS_MAX_PARTITIONS]; /* by partition id */
    gs_buffer order;
};

gs_dispatch *gs_dispatch_new(const gs_exchange *exchange, const gs_balancer *balancer,
                             gs_kafka_transactor *transactor)
{
    return gs_new(gs_dispatch, exchange, balancer, .transactor = transactor);
}

void gs_dispatch_clear(gs_dispatch *dispatch)
{
    for (int32_t id = 0; id < dispatch->exchange->partitions; id++)
        gs_batch_free(&dispatch->held[id]);
    gs_buffer_free(&dispatch->description);
}

void gs_dispatch_free(gs_dispatch *dispatch)
{
    if (!dispatch)
        return;
    gs_dispatch_clear(dispatch);
    gs_buffer_free(&dispatch->order);
    free(dispatch);
}

static gs_status send_rows(gs_dispatch *dispatch, int32_t partition, gs_exchange_label label,
                           const gs_batch *rows, gs_error *err)
{
    if (rows->rows == 1 || gs_batch_size(rows) <= LARGE_MESSAGE_BYTES) {
        gs_buffer message = gs_exchange_pack(label, rows);
        return gs_kafka_transactor_send(dispatch->transactor, dispatch->exchange->rows.name,
                                        partition, NULL, &message, err);
    }
    gs_status status = GS_OK;
    size_t half = (rows->rows + 1) / 2;
    for (size_t first = 0; status == GS_OK && first < rows->rows; first += half) {
        gs_batch part = gs_batch_like(rows);
        gs_batch_append(&part, rows, first, GS_MIN(half, rows->rows - first));
        status = send_rows(dispatch, partition, label, &part, err);
        gs_batch_free(&part);
    }
    return status;
}

static gs_status send_partition(gs_dispatch *dispatch, int32_t id, gs_error *err)
{
    gs_batch *rows = &dispatch->held[id];
    gs_exchange_label label = {.partition_id = (uint8_t)id,
                               .reference_version = dispatch->reference_version};
    gs_status status =
        send_rows(dispatch, gs_balancer_exchange_partition(dispatch->balancer, label.partition_id),
                  label, rows, err);
    gs_batch_truncate(rows, 0);
    return status;
}

gs_status gs_dispatch_flush(gs_dispatch *dispatch, gs_error *err)
{
    gs_status status = GS_OK;
    for (int32_t id = 0; status == GS_OK && id < dispatch->exchange->partitions; id++)
        if (dispatch->held[id].rows > 0)
            status = send_partition(dispatch, id, err);
    return status;
}

static gs_status make_way(gs_dispatch *dispatch, const gs_batch *events, int64_t reference_version,
                          gs_error *err)
{
    gs_buffer description = {0};
    gs_exchange_describe(events, &description);
    if (reference_version == dispatch->reference_version &&
        gs_bytes_equal(gs_buffer_bytes(&description), gs_buffer_bytes(&dispatch->description))) {
        gs_buffer_free(&description);
        return GS_OK;
    }
    gs_status status = gs_dispatch_flush(dispatch, err);
    gs_dispatch_clear(dispatch);
    dispatch->description = description;
    dispatch->reference_version = reference_version;
    return status;
}

static gs_status deal(gs_dispatch *dispatch, const gs_batch *events, const uint8_t *partition_ids,
                      gs_error *err)
{
    size_t ends[GS_PARTITION_IDS + 1];
    dispatch->order.size = 0;
    uint32_t *order = gs_buffer_extend(&dispatch->order, events->rows * sizeof *order);
    gs_order_by_partition_id(partition_ids, NULL, events->rows, order, ends);

    gs_status status = GS_OK;
    size_t start = 0;
    for (int32_t id = 0; status == GS_OK && start < events->rows; start = ends[id++]) {
        gs_batch *held = &dispatch->held[id];
        if (ends[id] == start)
            continue;
        if (held->columns.count == 0)
            *held = gs_batch_like(events);
        gs_batch_gather(held, events, order + start, ends[id] - start);
        if (gs_batch_size(held) >= WORTHWHILE_MESSAGE_BYTES)
            status = send_partition(dispatch, id, err);
    }
    return status;
}

static gs_status send_skipped(gs_dispatch *dispatch, int32_t partition, gs_skip_counts skipped,
                              gs_error *err)
{
    gs_batch row = {.rows = 1};
    for (gs_skip_kind kind = 0; kind < GS_SKIP_KINDS; kind++)
        gs_column_add_int64(gs_batch_add(&row, gs_skip_kind_names[kind], GS_INT64),
                            skipped.of_kind[kind]);
    gs_status status = send_rows(dispatch, partition,
                                 (gs_exchange_label){.content = GS_EXCHANGE_SKIPPED}, &row, err);
    gs_batch_free(&row);
    return status;
}

gs_status gs_dispatch_add(gs_dispatch *dispatch, const gs_stream_batch *batch, gs_error *err)
{
    gs_status status = GS_OK;
    const gs_decoded_batch *decoded = &batch->source.decoded;
    for (size_t i = 0, first = 0; status == GS_OK && i < decoded->events.count; i++) {
        const gs_batch *events = &decoded->events.items[i];
        if (events->rows == 0)
            continue;
        status = make_way(dispatch, events, batch->reference_version, err);
        if (status == GS_OK)
            status =
                deal(dispatch, events, (const uint8_t *)batch->partition_ids.data + first, err);
        first += events->rows;
    }
    int32_t partition =
        batch->source.progress.ranges.items[0].partition % dispatch->exchange->partitions;
    if (status == GS_OK && decoded->rejects.rows > 0)
        status = send_rows(dispatch, partition, (gs_exchange_label){.content = GS_EXCHANGE_REJECTS},
                           &decoded->rejects, err);
    if (status == GS_OK && gs_skip_counts_total(decoded->skipped) > 0)
        status = send_skipped(dispatch, partition, decoded->skipped, err);
    return status;
}
