/* A batch as a message of the exchange: a label, a description of its columns, and their buffers.
 */
#pragma once
#include "core/batch.h"

typedef struct {
    bool is_rejects;
    uint8_t partition_id;
    int64_t reference_version;
} gs_exchange_label;

/* Batches with equal descriptions can travel as one. */
void gs_exchange_describe(const gs_schema *columns, gs_buffer *out);

gs_buffer gs_exchange_pack(gs_exchange_label label, const gs_batch *rows);

/* The caller frees `rows`, which is empty on failure. GS_BAD_INPUT if the message is not ours. */
gs_status gs_exchange_unpack(gs_bytes message, gs_exchange_label *label, gs_batch *rows,
                             gs_error *err);
