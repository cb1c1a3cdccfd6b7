/* Shredding nested columns. Parquet stores only the leaves of a column's tree. Each has a slot for
 * every value, null or empty list, with two levels that say how deep the slot is defined and at
 * which depth it repeats. */
#pragma once
#include "core/column.h"

typedef struct {
    const gs_column *values; /* those that are not null, in the form that Parquet stores */
    size_t slots;
    const int16_t *definitions; /* NULL if every slot holds a value */
    const int16_t *repetitions; /* NULL outside lists and maps */
} gs_parquet_leaf;

typedef gs_status gs_parquet_leaf_visitor(void *context, const gs_parquet_leaf *leaf,
                                          gs_error *err);

/* Visits the leaves of `column` in order; each lasts for its visit. Nothing is copied for a column
 * that is flat and has no nulls. Fails at a null where `model`, the file's column, requires a
 * value. */
gs_status gs_parquet_visit_leaves(const gs_column *column, const gs_column *model,
                                  gs_parquet_leaf_visitor *visit, void *context, gs_error *err);

/* Iceberg keeps a decimal in an int, a long or the fewest big-endian bytes that its digits need. */
gs_type gs_parquet_stored_type(gs_type type);
