#include "ingest/source/source.h"

#include "core/backoff.h"

void gs_source_batch_release_messages(gs_source_batch *batch)
{
    gs_kafka_messages_free(&batch->polled);
    free(batch->messages.items);
    memset(&batch->messages, 0, sizeof batch->messages);
}

void gs_source_batch_free(gs_source_batch *batch)
{
    gs_source_batch_release_messages(batch);
    gs_decoded_batch_free(&batch->decoded);
    gs_source_progress_free(&batch->progress);
}

size_t gs_source_batch_bytes(const gs_source_batch *batch)
{
    size_t bytes = gs_decoded_batch_bytes(&batch->decoded);
    for (size_t i = 0; i < batch->messages.count; i++)
        bytes += batch->messages.items[i].value.size;
    return bytes;
}

gs_status gs_source_verify_topic_id(gs_source *source, const gs_source_progress *progress,
                                    gs_error *err)
{
    gs_backoff backoff = {0};
    gs_status status;
    do
        status = source->verify_topic_id ? source->verify_topic_id(source, progress, err) : GS_OK;
    while (gs_backoff_retry(&backoff, gs_name_outage(err, status, GS_OUTAGE_KAFKA), err));
    return status;
}
