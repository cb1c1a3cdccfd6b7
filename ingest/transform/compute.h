/* Computes expressions for a batch, and finds the rows on which they fail. */
#pragma once
#include "ingest/mapping/faults.h"
#include "ingest/transform/expression.h"

/* Gives a column for each expression, in one query. Each expression sees the results of those
 * before it. A row that fails gets a fault, and is null, as is one that has a fault already.
 * `inputs` has the fields that they read, and may be changed. */
gs_columns gs_compute(gs_evaluator *evaluator, const gs_expression *expressions, size_t count,
                      gs_batch *inputs, gs_faults *faults);

/* The same for no rows. Fails if the expression could work on no record with these columns. */
gs_status gs_compute_type(gs_evaluator *evaluator, const gs_expression *expression,
                          gs_schema *inputs, gs_column *out, gs_error *err);

/* Whether the column that a `where` gave is true for a row. */
static inline bool gs_condition_column_holds(const gs_column *condition, size_t row)
{
    return condition->type.kind == GS_BOOL && !gs_column_is_null(condition, row) &&
           condition->values.data[row];
}
