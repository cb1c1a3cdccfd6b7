/* Counting a column's nulls and finding its least and greatest values, for a manifest. */
#pragma once
#include "table/entry.h"

__extension__ typedef __int128 gs_int128;
__extension__ typedef unsigned __int128 gs_uint128;

/* The start of a string as a big-endian number, which sorts as the string does. */
typedef struct {
    gs_uint128 bytes;
    size_t size; /* of the whole string */
} gs_bound_prefix;

typedef struct {
    int64_t values, nulls, nans;
    gs_int128 least_integer, greatest_integer;
    double least_real, greatest_real;
    gs_bound_prefix least_prefix, greatest_prefix;
} gs_bounds;

gs_bounds gs_bounds_new(void);

/* Takes in every row of `column`, which is not nested. */
void gs_bounds_add(gs_bounds *bounds, const gs_column *column);

void gs_bounds_store(const gs_bounds *bounds, const gs_column *column, gs_data_file *file);
