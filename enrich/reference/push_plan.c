#include "enrich/reference/push_plan.h"

#include "core/backoff.h"
#include "core/timestamp.h"
#include "enrich/reference/compare.h"
#include "enrich/reference/push.h"
#include "io/kafka/producer.h"

#include <inttypes.h>

gs_status gs_push_plan_file(gs_reference_view *view, size_t dataset, const char *path,
                            int64_t from_us, gs_push_plan *out, gs_error *err)
{
    const char *name = gs_reference_dataset_name(view->options, dataset);
    gs_batch history, wanted = {0};
    *out = (gs_push_plan){.changes = gs_feature_changes_new()};
    gs_status status = gs_reference_view_history(view, name, &history, err);
    if (status == GS_OK)
        status = gs_reference_dataset_load(view->options, dataset, path, &wanted, err);
    size_t misfits = status == GS_OK ? gs_features_conform(&wanted, &history) : 0;
    if (misfits > 0)
        status = gs_fail(err, GS_BAD_INPUT,
                         "%s has %zu values that the fields of \"%s\" cannot hold; to change their "
                         "types, replace the layer's file and run with --changed-from",
                         path, misfits, name);
    if (status == GS_OK) {
        gs_feature_change model = {.layer = gs_bytes_of(name), .valid_from_us = from_us};
        gs_features_differences(&history, &wanted, model, &out->changes);
        out->id_type = history.columns.items[GS_ID_COLUMN].type;
    }
    gs_batch_free(&wanted);
    gs_batch_free(&history);
    return status;
}

static gs_status find_limit(const gs_kafka_options *kafka, const char *topic, int64_t *limit_bytes,
                            gs_error *err)
{
    rd_kafka_conf_t *conf;
    rd_kafka_t *client;
    gs_status status = gs_kafka_configure(kafka, RD_KAFKA_PRODUCER, NULL, &conf, err);
    if (status == GS_OK)
        status = gs_kafka_start(RD_KAFKA_PRODUCER, conf, &client, err);
    if (status != GS_OK)
        return status;
    status = gs_retry(gs_kafka_describe(client, topic, &(gs_kafka_topic){0}, err), err);
    if (status == GS_OK)
        status = gs_kafka_message_limit(client, topic, limit_bytes, err);
    gs_kafka_close(client);
    return status;
}

typedef struct {
    gs_buffer key, value;
} message;

/* A push and its corrections share a key, so they keep their order, and Kafka's compaction drops
 * only a push that was corrected. */
static gs_status format_message(const gs_push_plan *plan, size_t row, message *out, gs_error *err)
{
    gs_feature_change change = gs_feature_changes_at(&plan->changes, row);
    out->key.size = out->value.size = 0;
    gs_buffer_printf(&out->key, "%.*s/%.*s/%s", (int)change.layer.size, change.layer.data,
                     (int)change.id.size, change.id.data,
                     gs_timestamp_format(change.valid_from_us).text);
    return gs_push_format(change, plan->id_type, &out->value, err);
}

static gs_status check_size(message *push, const char *topic, int64_t limit_bytes, gs_error *err)
{
    int64_t size = (int64_t)(push->key.size + push->value.size) + GS_KAFKA_FRAMING_BYTES;
    if (push->value.size > GS_MAX_RECORD_BYTES)
        return gs_fail(err, GS_BAD_INPUT,
                       "nothing was sent: %s takes %zu bytes, and a push may have %d; replace the "
                       "layer's file and run with --changed-from",
                       gs_buffer_text(&push->key), push->value.size, GS_MAX_RECORD_BYTES);
    if (size > limit_bytes)
        return gs_fail(err, GS_BAD_INPUT,
                       "nothing was sent: %s takes %" PRId64
                       " bytes, and Kafka topic \"%s\" allows "
                       "%" PRId64 "; raise its max.message.bytes, or replace the layer's file and "
                       "run with --changed-from",
                       gs_buffer_text(&push->key), size, topic, limit_bytes);
    return GS_OK;
}

gs_status gs_push_plan_send(const gs_push_plan *plan, const gs_kafka_options *kafka,
                            const char *topic, gs_error *err)
{
    message push = {0};
    gs_kafka_producer *producer = NULL;
    int64_t limit_bytes;
    gs_status status = find_limit(kafka, topic, &limit_bytes, err);
    for (size_t row = 0; status == GS_OK && row < plan->changes.rows; row++) {
        status = format_message(plan, row, &push, err);
        if (status == GS_OK)
            status = check_size(&push, topic, limit_bytes, err);
    }
    if (status == GS_OK)
        status = gs_kafka_producer_open_sized(kafka, topic, limit_bytes, &producer, err);
    for (size_t row = 0; status == GS_OK && row < plan->changes.rows; row++) {
        status = format_message(plan, row, &push, err);
        if (status == GS_OK)
            status = gs_kafka_producer_send(producer, gs_buffer_bytes(&push.key),
                                            gs_buffer_bytes(&push.value), err);
    }
    if (status == GS_OK)
        status = gs_kafka_producer_flush(producer, err);
    gs_kafka_producer_close(producer);
    gs_buffer_free(&push.key);
    gs_buffer_free(&push.value);
    return status;
}
