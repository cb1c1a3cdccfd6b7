/* Counting a column's nulls and finding its least and greatest values, for a manifest. */
#pragma once
#include "core/number_bounds.h"
#include "table/entry.h"

/* The start of a string as a big-endian number, which sorts as the string does. */
typedef struct {
    gs_uint128 bytes;
    size_t size; /* of the whole string */
} gs_bound_prefix;

typedef struct {
    int64_t values, nulls;
    gs_number_bounds numbers;
    gs_bound_prefix least_prefix, greatest_prefix;
} gs_column_bounds;

gs_column_bounds gs_column_bounds_new(void);

/* Takes in every row of `column`, which is not nested. */
void gs_column_bounds_add(gs_column_bounds *bounds, const gs_column *column);

void gs_column_bounds_store(const gs_column_bounds *bounds, const gs_column *column,
                            gs_data_file *file);
