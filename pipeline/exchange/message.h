/* A batch as a message of the exchange: a label, a description of its columns, and their buffers.
 */
#pragma once
#include "core/batch.h"

typedef enum {
    GS_EXCHANGE_EVENTS,
    GS_EXCHANGE_REJECTS,
    GS_EXCHANGE_SKIPPED, /* one row, with a count in a column for each gs_skip_kind */
} gs_exchange_content;

typedef struct {
    gs_exchange_content content;
    uint8_t partition_id;
    int64_t reference_version;
} gs_exchange_label;

/* Batches with equal descriptions can travel as one. */
void gs_exchange_describe(const gs_schema *columns, gs_buffer *out);

gs_buffer gs_exchange_pack(gs_exchange_label label, const gs_batch *rows);

/* The caller frees `rows`, which is empty on failure. GS_BAD_INPUT if the message is not ours. */
gs_status gs_exchange_unpack(gs_bytes message, gs_exchange_label *label, gs_batch *rows,
                             gs_error *err);
