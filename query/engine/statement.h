/* Parsing and running SQL statements on an execution's engine. */
#pragma once
#include "query/engine/execution.h"
#include "query/sql/syntax.h"

/* `*out` is the query node of one SELECT, or NULL for a statement of another kind. */
gs_status gs_statement_parse(gs_execution *execution, const char *sql, json_t **out, gs_error *err);

/* These append the SQL of a query node and of an expression. */
gs_status gs_statement_deparse(gs_execution *execution, json_t *node, gs_buffer *out,
                               gs_error *err);
gs_status gs_statement_deparse_expression(gs_execution *execution, json_t *expression,
                                          gs_buffer *out, gs_error *err);

/* Binds a statement, and runs nothing. The caller destroys `out` whatever the result. */
gs_status gs_statement_prepare(gs_execution *execution, const char *sql,
                               duckdb_prepared_statement *out, gs_error *err);

/* Starts the statement that was prepared last, pruned by the filters of `select`, which is the
 * statement's own text or its only query. The caller destroys `out` whatever the result. */
gs_status gs_statement_start(gs_execution *execution, duckdb_prepared_statement statement,
                             const char *select, duckdb_result *out, gs_error *err);

/* Runs `head` followed by `select` to its end, or until it has given more than `max_rows`. `out`
 * may be NULL; the caller frees it whatever the result. */
gs_status gs_statement_run(gs_execution *execution, const char *head, const char *select,
                           size_t max_rows, gs_batch *out, gs_error *err);

/* Pruning conditions, derived from DuckDB's query plan. Its C API pushes no filter into a table
 * function. But its optimised plan has each filter right above its table, carried through views,
 * CTEs and joins as far as is sound, with names resolved and constants worked out. So the
 * conditions for pruning are read from there. Gives each table reference the condition that the
 * filters of `execution->plan` imply. A filter that is not understood prunes nothing. */
void gs_query_plan_derive_conditions(gs_execution *execution);
