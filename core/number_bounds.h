/* The least and the greatest value of a column of numbers, booleans, dates or times, for Parquet's
 * statistics and Iceberg's manifests. Nulls and NaN are left out. */
#pragma once
#include "core/column.h"
#include "core/number.h"

/* A column fills one of the two pairs. A pair with no values has its least above its greatest. */
typedef struct {
    gs_int128 least_integer, greatest_integer; /* of a decimal, the unscaled values */
    double least_real, greatest_real;
    int64_t nans;
} gs_number_bounds;

gs_number_bounds gs_number_bounds_new(void);

/* Takes in the rows from `first` up to `end`. A column of any other type adds nothing. */
void gs_number_bounds_add(gs_number_bounds *bounds, const gs_column *column, size_t first,
                          size_t end);
void gs_number_bounds_merge(gs_number_bounds *bounds, const gs_number_bounds *more);

/* Writes one bound as a column of `type` holds it, which is how both formats store all but
 * decimals. `out` has room for a gs_int128. False if there were no values. */
bool gs_number_bounds_get(const gs_number_bounds *bounds, gs_type type, bool upper, void *out);
