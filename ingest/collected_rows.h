/* The rows that a decoder collects between two batches. */
#pragma once
#include "core/batch.h"

/* Hands the rows to the caller. `rows` keeps its columns, with room for a batch much the same. */
static inline gs_batch gs_collected_rows_take(gs_batch *rows)
{
    gs_batch taken = *rows;
    *rows = gs_batch_like(&taken);
    for (size_t i = 0; i < taken.columns.count; i++) {
        size_t size = taken.columns.items[i].values.size;
        gs_buffer_reserve(&rows->columns.items[i].values,
                          GS_MIN(size, GS_BATCH_ROWS * sizeof(int64_t)));
    }
    return taken;
}
