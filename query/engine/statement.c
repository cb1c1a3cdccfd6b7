#include "query/engine/statement.h"

#include "io/duckdb/quoting.h"
#include "io/duckdb/results.h"

#include <time.h>

enum {
    PAUSE_NS = 50 * 1000
};

/* ---- Between SQL and parse trees ---- */

/* Destroys `result`, which has one text unless it has failed. */
static gs_status take_text(gs_execution *execution, duckdb_state state, duckdb_result *result,
                           gs_buffer *out, gs_error *err)
{
    gs_status status = state == DuckDBSuccess
                           ? GS_OK
                           : gs_execution_fail(execution, duckdb_result_error(result), err);
    duckdb_data_chunk chunk = status == GS_OK ? duckdb_fetch_chunk(*result) : NULL;
    if (chunk) {
        duckdb_string_t *text = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
        gs_buffer_append(out, duckdb_string_t_data(text), duckdb_string_t_length(*text));
    }
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(result);
    return status;
}

static gs_status convert(gs_execution *execution, duckdb_prepared_statement conversion,
                         const char *text, gs_buffer *out, gs_error *err)
{
    duckdb_result result;
    duckdb_bind_varchar(conversion, 1, text);
    duckdb_state state = duckdb_execute_prepared(conversion, &result);
    duckdb_clear_bindings(conversion);
    return take_text(execution, state, &result, out, err);
}

gs_status gs_statement_parse(gs_execution *execution, const char *sql, json_t **out, gs_error *err)
{
    gs_buffer text = {0};
    gs_status status = convert(execution, execution->engine->sql_to_tree, sql, &text, err);
    json_t *answer = status == GS_OK ? gs_syntax_load(gs_buffer_bytes(&text)) : NULL;
    json_t *statements = json_object_get(answer, "statements");
    *out = json_array_size(statements) == 1
               ? json_incref(json_object_get(json_array_get(statements, 0), "node"))
               : NULL;
    if (status == GS_OK && !answer)
        status = gs_fail(err, GS_BAD_INPUT, "the query is nested too deep");
    else if (gs_syntax_is(answer, "error_type", "parser"))
        status = gs_fail(err, GS_BAD_INPUT, "at character %ld: %s",
                         strtol(gs_json_text(answer, "position"), NULL, 10) + 1,
                         gs_json_text(answer, "error_message"));
    json_decref(answer);
    gs_buffer_free(&text);
    return status;
}

gs_status gs_statement_deparse(gs_execution *execution, json_t *node, gs_buffer *out, gs_error *err)
{
    json_t *statements = json_pack("{s:b,s:[{s:O}]}", "error", false, "statements", "node", node);
    gs_buffer text = {0};
    gs_syntax_dump(statements, &text);
    gs_status status =
        convert(execution, execution->engine->tree_to_sql, gs_buffer_text(&text), out, err);
    gs_buffer_free(&text);
    json_decref(statements);
    return status;
}

gs_status gs_statement_deparse_expression(gs_execution *execution, json_t *expression,
                                          gs_buffer *out, gs_error *err)
{
    gs_buffer whole = {0};
    json_t *select = gs_syntax_select(json_pack("[O]", expression), NULL, NULL);
    gs_status status = gs_statement_deparse(execution, select, &whole, err);
    if (status == GS_OK)
        gs_buffer_printf(out, "%s", gs_buffer_text(&whole) + strlen("SELECT "));
    gs_buffer_free(&whole);
    json_decref(select);
    return status;
}

/* ---- Running ---- */

static gs_status finish_statement(gs_execution *execution, duckdb_prepared_statement statement,
                                  gs_error *err)
{
    duckdb_result result;
    gs_status status = duckdb_execute_prepared(statement, &result) == DuckDBSuccess
                           ? GS_OK
                           : gs_execution_fail(execution, duckdb_result_error(&result), err);
    duckdb_destroy_result(&result);
    return status;
}

/* DuckDB makes several statements of a PIVOT. */
gs_status gs_statement_prepare(gs_execution *execution, const char *sql,
                               duckdb_prepared_statement *out, gs_error *err)
{
    duckdb_extracted_statements parts;
    idx_t count = duckdb_extract_statements(execution->connection, sql, &parts);
    gs_status status =
        count > 0 ? GS_OK
                  : gs_execution_fail(execution, duckdb_extract_statements_error(parts), err);
    *out = NULL;
    for (idx_t i = 0; i < count && status == GS_OK; i++) {
        gs_execution_clear_table_refs(execution);
        duckdb_destroy_prepare(out);
        if (duckdb_prepare_extracted_statement(execution->connection, parts, i, out) !=
            DuckDBSuccess)
            status = gs_execution_fail(execution, duckdb_prepare_error(*out), err);
        else if (i + 1 < count)
            status = finish_statement(execution, *out, err);
    }
    duckdb_destroy_extracted(&parts);
    return status;
}

/* Planning binds the statement again. If that finds other table references, or fails, the plan is
 * not used and nothing is pruned. */
static void derive_conditions(gs_execution *execution, const char *select)
{
    gs_buffer sql = {0}, text = {0};
    gs_buffer_printf(&sql, "SELECT json_serialize_plan(");
    gs_sql_append_string(&sql, gs_bytes_of(select));
    gs_buffer_printf(&sql, ", optimize := true, skip_null := true) AS plan");
    size_t count = execution->table_refs.count;
    execution->table_refs_bound = 0;
    duckdb_result result;
    execution->is_planning = true;
    duckdb_state state = duckdb_query(execution->connection, gs_buffer_text(&sql), &result);
    execution->is_planning = false;
    take_text(execution, state, &result, &text, &(gs_error){0});
    execution->plan =
        execution->table_refs_bound == count ? gs_syntax_load(gs_buffer_bytes(&text)) : NULL;
    gs_query_plan_derive_conditions(execution);
    gs_buffer_free(&sql);
    gs_buffer_free(&text);
}

/* Left to itself, DuckDB spins while it waits for its other threads, and takes the processor from
 * them and from other queries. */
static bool work_until_ready(duckdb_pending_result pending)
{
    for (;;) {
        duckdb_pending_state state = duckdb_pending_execute_task(pending);
        if (state == DUCKDB_PENDING_RESULT_READY)
            return true;
        /* DUCKDB_PENDING_ERROR is also how DuckDB says that a task is blocked, but then it has no
         * message. */
        if (state == DUCKDB_PENDING_ERROR)
            return !duckdb_pending_error(pending) || !*duckdb_pending_error(pending);
        if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

gs_status gs_statement_start(gs_execution *execution, duckdb_prepared_statement statement,
                             const char *select, duckdb_result *out, gs_error *err)
{
    *out = (duckdb_result){0};
    if (execution->table_refs.count > 0 && select)
        derive_conditions(execution, select);
    /* A statement that reads the clock is bound once more. */
    execution->table_refs_bound = 0;
    duckdb_pending_result pending;
    gs_status status = GS_OK;
    if (duckdb_pending_prepared_streaming(statement, &pending) != DuckDBSuccess ||
        !work_until_ready(pending))
        status = gs_execution_fail(execution, duckdb_pending_error(pending), err);
    else if (duckdb_execute_pending(pending, out) != DuckDBSuccess)
        status = gs_execution_fail(execution, duckdb_result_error(out), err);
    duckdb_destroy_pending(&pending);
    return status;
}

gs_status gs_statement_run(gs_execution *execution, const char *head, const char *select,
                           size_t max_rows, gs_batch *out, gs_error *err)
{
    char *sql = gs_format("%s%s", head, select);
    duckdb_prepared_statement statement;
    gs_results results = {0};
    gs_status status = gs_statement_prepare(execution, sql, &statement, err);
    if (status == GS_OK)
        status = gs_statement_start(execution, statement, select, &results.result, err);
    if (status == GS_OK)
        status = gs_results_describe(&results, err);
    gs_batch rows = gs_batch_like(&results.schema);
    for (bool more = true; status == GS_OK && more && rows.rows <= max_rows;) {
        status = gs_execution_fetch(execution, &results, &rows, &more, err);
        if (status == GS_OK &&
            gs_batch_size(&rows) > GS_MIN(execution->options->memory_bytes, 1U << 30))
            status = gs_fail(err, GS_FAILED, "its shapes take too much memory; select fewer");
    }
    if (out)
        *out = gs_batch_move(&rows);
    gs_batch_free(&rows);
    gs_results_free(&results);
    duckdb_destroy_prepare(&statement);
    free(sql);
    return status;
}
