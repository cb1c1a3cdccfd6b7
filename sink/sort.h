/* Sorts rows by their columns, without moving them. */
#pragma once
#include "core/batch.h"

/* Sorts the row numbers in `order` by the named columns, none of them nested: ascending, nulls
 * last, and stable. NaN follows every number. A name that `rows` lacks counts as all nulls. */
void gs_sort_rows(const gs_batch *rows, const gs_strings *columns, uint32_t *order, size_t count);

/* The numbers of all the rows, sorted so. The caller frees them. */
uint32_t *gs_sorted_order(const gs_batch *rows, const gs_strings *columns);

/* A key is a value of a column of 64-bit integers. A null counts as the greatest. */
#define GS_NULL_KEY INT64_MAX

static inline int64_t gs_key_at(const gs_column *keys, size_t row)
{
    return gs_column_is_null(keys, row) ? GS_NULL_KEY : gs_column_values(keys, int64_t)[row];
}
