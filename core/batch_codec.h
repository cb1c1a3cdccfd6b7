/* A batch's rows as bytes, for a reader on the same machine that knows the columns: its buffers one
 * after the other, as they are in memory. Text that is the same in every row is there once, with no
 * offsets. */
#pragma once
#include "core/batch.h"

void gs_batch_encode(const gs_batch *batch, gs_buffer *out);

/* Replaces the rows of `batch`, which has the columns of the one that was encoded. */
void gs_batch_decode(gs_bytes encoded, gs_batch *batch);
