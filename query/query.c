#include "query/query.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/thread.h"
#include "io/duckdb/quoting.h"
#include "io/duckdb/results.h"
#include "query/rewrite/rewrite.h"
#include "query/sql/tokens.h"

enum {
    WATCHDOG_TICK_MS = 20
};

struct gs_query {
    gs_session *session;
    gs_query_limits limits;
    int64_t started_ms;
    gs_periodic *watchdog; /* NULL if the query can neither time out nor be stopped */
    gs_execution execution;
    duckdb_prepared_statement statement;
    gs_results results;
    uint64_t rows, bytes;
    bool has_more, is_truncated;
};

/* ---- Interruption ---- */

static bool is_stopped(const gs_query *query)
{
    return query->limits.stop && *query->limits.stop;
}

/* Interrupts at every tick, since DuckDB forgets an interruption when the next statement starts. */
static int64_t interrupt_if_due(void *context)
{
    gs_query *query = context;
    int64_t timeout_ms = query->limits.timeout_ms;
    if (is_stopped(query) ||
        (timeout_ms > 0 && gs_monotonic_ms() - query->started_ms >= timeout_ms))
        query->execution.cancelled = true;
    if (query->execution.cancelled)
        duckdb_interrupt(query->execution.connection);
    return WATCHDOG_TICK_MS;
}

static gs_status start_watchdog(gs_query *query, gs_error *err)
{
    if (!query->limits.stop && query->limits.timeout_ms <= 0)
        return GS_OK;
    query->started_ms = gs_monotonic_ms();
    query->execution.cancelled = is_stopped(query);
    return gs_periodic_start(interrupt_if_due, query, WATCHDOG_TICK_MS, &query->watchdog, err);
}

/* If the query was interrupted, says why in place of whatever `status` was. */
static gs_status explain_interruption(const gs_query *query, gs_status status, gs_error *err)
{
    if (!query->execution.cancelled)
        return status;
    return is_stopped(query) ? gs_fail(err, GS_FAILED, "the query was interrupted")
                             : gs_fail(err, GS_FAILED, "the query ran past its time limit of %g s",
                                       (double)query->limits.timeout_ms / 1000);
}

/* ---- Statements ---- */

static void execute(gs_query *query, const char *sql)
{
    duckdb_query(query->execution.connection, sql, NULL);
}

/* Makes `sql` give as text the columns that a batch cannot hold. False if it has none. */
static bool cast_unsupported_columns(duckdb_prepared_statement statement, gs_buffer *sql)
{
    gs_buffer outer = {0};
    bool has_unsupported = false;
    for (idx_t i = 0; i < duckdb_prepared_statement_column_count(statement); i++) {
        duckdb_logical_type type = duckdb_prepared_statement_column_logical_type(statement, i);
        const char *name = duckdb_prepared_statement_column_name(statement, i);
        bool needs_cast = type && !gs_results_can_hold(type);
        has_unsupported |= needs_cast;
        gs_buffer_printf(&outer, "%s #%zu%s AS ", i == 0 ? "SELECT" : ",", (size_t)i + 1,
                         needs_cast ? "::VARCHAR" : "");
        gs_sql_append_name(&outer, name ? name : "");
        duckdb_free((void *)name);
        duckdb_destroy_logical_type(&type);
    }
    if (has_unsupported) {
        gs_buffer_printf(&outer, " FROM (%s\n)", gs_buffer_text(sql));
        sql->size = 0;
        gs_buffer_append(sql, outer.data, outer.size);
    }
    gs_buffer_free(&outer);
    return has_unsupported;
}

static void end_statement(gs_query *query)
{
    gs_results_free(&query->results);
    duckdb_destroy_prepare(&query->statement);
}

/* A transaction gives the plan that prunes and the statement that runs the same now(). */
static gs_status start_statement(gs_query *query, const char *written, gs_error *err)
{
    gs_execution *execution = &query->execution;
    gs_buffer sql = {0};
    bool is_select;
    execute(query, "BEGIN");
    gs_status status = gs_rewrite_statement(execution, written, NULL, &sql, &is_select, err);
    execution->is_engine_changed |= status == GS_OK && !is_select;
    if (status == GS_OK)
        status = gs_statement_prepare(execution, gs_buffer_text(&sql), &query->statement, err);
    if (status == GS_OK && is_select && cast_unsupported_columns(query->statement, &sql)) {
        end_statement(query);
        status = gs_statement_prepare(execution, gs_buffer_text(&sql), &query->statement, err);
    }
    if (status == GS_OK)
        status = gs_statement_start(execution, query->statement, gs_buffer_text(&sql),
                                    &query->results.result, err);
    gs_buffer_free(&sql);
    return status;
}

/* The last statement gives the result. */
static gs_status start_statements(gs_query *query, const char *sql, gs_error *err)
{
    gs_strings statements = gs_sql_statements(sql);
    gs_status status = GS_OK;
    if (statements.count == 0)
        status = gs_fail(err, GS_BAD_INPUT, "the query is empty");
    else if (statements.count > 1 && query->execution.options->locked_down)
        status = gs_fail(err, GS_BAD_INPUT, "only one SELECT statement is allowed here");
    for (size_t i = 0; i < statements.count && status == GS_OK; i++) {
        if (i > 0) {
            end_statement(query);
            execute(query, "COMMIT");
        }
        status = start_statement(query, statements.items[i], err);
    }
    if (status == GS_OK)
        status = gs_results_describe(&query->results, err);
    if (status == GS_OK && !duckdb_result_is_streaming(query->results.result))
        execute(query, "COMMIT");
    gs_strings_free(&statements);
    return status;
}

/* The caller closes `*out` whatever the result. */
static gs_status begin(gs_session *session, const char *sql, const gs_query_limits *limits,
                       gs_query **out, gs_error *err)
{
    *out = NULL;
    if (strlen(sql) > GS_MAX_SQL_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "a query may have %d MB of text", GS_MAX_SQL_BYTES >> 20);
    if (!gs_text_is_utf8(gs_bytes_of(sql)))
        return gs_fail(err, GS_BAD_INPUT, "the query is not UTF-8");
    gs_query *query = *out = gs_alloc(1, sizeof *query);
    *query = (gs_query){session, limits ? *limits : (gs_query_limits){0}, .has_more = true};
    gs_status status = gs_session_begin(session, &query->execution, err);
    if (query->limits.grant)
        gs_execution_restrict(&query->execution, query->limits.grant);
    return status == GS_OK ? start_watchdog(query, err) : status;
}

gs_status gs_query_start(gs_session *session, const char *sql, const gs_query_limits *limits,
                         gs_query **out, gs_error *err)
{
    gs_query *query;
    gs_status status = begin(session, sql, limits, &query, err);
    if (status == GS_OK)
        status = explain_interruption(query, start_statements(query, sql, err), err);
    return gs_hand_over(status, query, gs_query_close, out);
}

void gs_query_close(gs_query *query)
{
    if (!query)
        return;
    gs_periodic_stop(query->watchdog);
    query->execution.cancelled = true;
    end_statement(query);
    /* The rollback ends the statement's threads, which still use the execution. */
    if (query->execution.connection)
        execute(query, "ROLLBACK");
    gs_session_end(query->session, &query->execution);
    free(query);
}

/* ---- Describing ---- */

static gs_status bind_only(gs_query *query, const char *written, gs_error *err)
{
    gs_buffer sql = {0};
    query->execution.only_binds = true;
    execute(query, "BEGIN");
    gs_status status =
        gs_rewrite_statement(&query->execution, written, NULL, &sql, &(bool){0}, err);
    if (status == GS_OK)
        status =
            gs_statement_prepare(&query->execution, gs_buffer_text(&sql), &query->statement, err);
    gs_buffer_free(&sql);
    return explain_interruption(query, status, err);
}

gs_status gs_query_describe(gs_session *session, const char *sql, const gs_query_limits *limits,
                            gs_schema *columns, gs_schema *parameters, gs_error *err)
{
    *columns = *parameters = (gs_schema){0};
    gs_query *query;
    gs_status status = begin(session, sql, limits, &query, err);
    if (status == GS_OK)
        status = bind_only(query, sql, err);
    if (status == GS_OK)
        status = gs_results_foresee(query->execution.connection, query->statement, columns,
                                    parameters, err);
    gs_query_close(query);
    return status;
}

gs_status gs_query_describe_table(gs_session *session, const char *name,
                                  const gs_query_limits *limits, gs_schema *columns, gs_error *err)
{
    gs_buffer sql = {0};
    gs_schema parameters;
    gs_buffer_printf(&sql, "FROM ");
    gs_sql_append_name(&sql, name);
    gs_status status =
        gs_query_describe(session, gs_buffer_text(&sql), limits, columns, &parameters, err);
    gs_batch_free(&parameters);
    gs_buffer_free(&sql);
    return status;
}

/* ---- Results ---- */

static uint64_t rows_allowed(const gs_query *query)
{
    if (query->limits.max_bytes > 0 && query->bytes > query->limits.max_bytes)
        return 0;
    return query->limits.max_rows > 0 ? query->limits.max_rows - query->rows : UINT64_MAX;
}

const gs_schema *gs_query_schema(const gs_query *query)
{
    return &query->results.schema;
}

gs_status gs_query_next(gs_query *query, gs_batch *out, gs_error *err)
{
    gs_status status = GS_OK;
    *out = gs_batch_like(&query->results.schema);
    while (status == GS_OK && query->has_more && out->rows == 0)
        status = gs_execution_fetch(&query->execution, &query->results, out, &query->has_more, err);
    query->bytes += out->rows > 0 ? gs_batch_size(out) : 0;
    uint64_t room = rows_allowed(query);
    if (out->rows > room) {
        gs_batch_truncate(out, room);
        query->is_truncated = true;
        query->has_more = false;
    }
    query->rows += out->rows;
    status = explain_interruption(query, status, err);
    if (status != GS_OK || out->rows == 0)
        gs_batch_free(out);
    return status;
}

static gs_query_reads reads_of(const gs_scan_counter *count)
{
    return (gs_query_reads){count->read, count->total};
}

gs_query_statistics gs_query_statistics_of(const gs_query *query)
{
    const gs_scan_counters *counts = &query->execution.counts;
    return (gs_query_statistics){reads_of(&counts->files),
                                 reads_of(&counts->row_groups),
                                 reads_of(&counts->rows),
                                 reads_of(&counts->bytes),
                                 query->rows,
                                 query->is_truncated};
}

gs_status gs_query_all(gs_session *session, const char *sql, const gs_query_limits *limits,
                       gs_batch *out, gs_query_statistics *statistics, gs_error *err)
{
    gs_query *query;
    gs_status status = gs_query_start(session, sql, limits, &query, err);
    *out = status == GS_OK ? gs_batch_like(gs_query_schema(query)) : (gs_batch){0};
    while (status == GS_OK && query->has_more) {
        gs_batch rows;
        status = gs_query_next(query, &rows, err);
        /* A column's offsets have 32 bits. */
        if (gs_batch_size(out) + gs_batch_size(&rows) > INT32_MAX)
            status = gs_fail(err, GS_FAILED, "the result has more than 2 GB");
        else if (rows.rows > 0)
            gs_batch_append(out, &rows, 0, rows.rows);
        gs_batch_free(&rows);
    }
    if (status == GS_OK && statistics)
        *statistics = gs_query_statistics_of(query);
    if (status != GS_OK)
        gs_batch_free(out);
    gs_query_close(query);
    return status;
}
