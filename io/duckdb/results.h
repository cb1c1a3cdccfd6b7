/* From DuckDB's results to batches, by way of Arrow. */
#pragma once
#include "core/batch.h"

#include <arrow/c/abi.h>
#include <duckdb.h>

/* Empty when zeroed. */
typedef struct {
    duckdb_result result;
    duckdb_arrow_options layout;
    struct ArrowSchema fields;
    gs_schema schema;
} gs_results;

/* Whether a column can hold values of the type. */
bool gs_results_can_hold(duckdb_logical_type type);

/* Fills in the schema, once there is a result. GS_BAD_USAGE if a column cannot be held. */
gs_status gs_results_describe(gs_results *results, gs_error *err);

/* Adds the columns that a statement would give, unless their types depend on a parameter's, and a
 * column for each parameter. What a column cannot hold is text. */
gs_status gs_results_foresee(duckdb_connection connection, duckdb_prepared_statement statement,
                             gs_schema *columns, gs_schema *parameters, gs_error *err);

/* Appends the next rows to `out`, which has the schema's columns, or clears `*more`. If the
 * query fails meanwhile, the result is GS_FAILED, with DuckDB's message. */
gs_status gs_results_append(gs_results *results, gs_batch *out, bool *more, gs_error *err);

void gs_results_free(gs_results *results);
