/* Joins what the queries gave for an expression into one column, of the type to store it in. */
#pragma once
#include "ingest/transform/expression.h"

#define GS_NO_PLACE UINT32_MAX

/* Takes the column `index` of `parts`. For each row of `inputs`, `places` has its number among the
 * rows of all the parts, or GS_NO_PLACE for a null. */
gs_column gs_result_column(const gs_expression *expression, const gs_batch *inputs,
                           gs_batches *parts, size_t index, const uint32_t *places);
