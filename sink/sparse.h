/* Keeping rows with sparse columns apart from the others. Every row of a batch or a file pays for
 * all its columns, in memory and in the size of its row groups. So where there are many sparse
 * columns, the few rows that use them go to files of their own. */
#pragma once
#include "core/batch.h"

enum {
    GS_TOLERATED_SPARSE_COLUMNS = 32
};

static inline bool gs_is_sparse(size_t values, size_t rows)
{
    return values * 32 < rows;
}

/* Leaves `rows` only the columns whose field ids `common` has. Moves the rows that have a value in
 * any other to the batch that it returns. `partition_ids` is NULL, or has a byte for each row, and
 * is made to match the rows that stay. */
gs_batch gs_sparse_split(gs_batch *rows, const gs_schema *common, uint8_t *partition_ids);
