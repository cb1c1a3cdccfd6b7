#include "query/engine/job.h"

#include "query/engine/filters.h"
#include "query/engine/results.h"
#include "query/sql/plan.h"
#include "query/sql/tokens.h"

#include <time.h>

enum {
    PAUSE_NS = 50 * 1000
};

gs_status gs_job_open(gs_session *session, gs_job *job, gs_error *err)
{
    *job = (gs_job){.session = session};
    pthread_mutex_init(&job->lock, NULL);
    gs_status status = gs_session_borrow_engine(session, &job->engine, err);
    if (status != GS_OK)
        return status;
    job->engine->job = job;
    if (duckdb_connect(job->engine->database, &job->connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    return GS_OK;
}

static void forget_mentions(gs_job *job)
{
    for (size_t i = 0; i < job->mentions.count; i++)
        gs_condition_free(&job->mentions.items[i].condition);
    job->mentions.count = job->mentions_bound = 0;
    json_decref(job->plan);
    job->plan = NULL;
}

void gs_job_close(gs_job *job)
{
    duckdb_disconnect(&job->connection);
    if (job->engine && !job->is_engine_changed) {
        job->engine->job = NULL;
        gs_session_return_engine(job->session, job->engine);
    } else {
        gs_engine_close(job->engine);
    }
    forget_mentions(job);
    gs_typed_sets_free(job);
    for (size_t i = 0; i < job->sets.count; i++)
        gs_shape_set_free(job->sets.items[i].set);
    for (size_t i = 0; i < job->pins.count; i++)
        gs_edition_release(job->pins.items[i].edition);
    for (size_t i = 0; i < job->id_lists.count; i++)
        gs_id_set_free(&job->id_lists.items[i]);
    free(job->id_lists.items);
    free(job->mentions.items);
    free(job->sets.items);
    free(job->pins.items);
    pthread_mutex_destroy(&job->lock);
}

gs_status gs_job_pin(gs_job *job, gs_relation *relation, const gs_edition **out, gs_error *err)
{
    for (size_t i = 0; i < job->pins.count; i++) {
        *out = job->pins.items[i].edition;
        if (job->pins.items[i].relation == relation)
            return GS_OK;
    }
    gs_edition *edition;
    gs_status status = gs_relation_current(relation, &edition, err);
    if (status == GS_OK)
        *gs_list_add(&job->pins) = (gs_pin){relation, edition};
    *out = edition;
    return status;
}

/* ---- Failures ---- */

void gs_job_note_failure(gs_job *job, gs_status status, const gs_error *err)
{
    pthread_mutex_lock(&job->lock);
    if (job->failure == GS_OK) {
        job->failure = status;
        job->failure_cause = *err;
    }
    pthread_mutex_unlock(&job->lock);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static gs_status fail_unknown_table(const gs_job *job, const char *name, gs_error *err)
{
    const char *end = strstr(name, " does not exist");
    gs_buffer tables = {0};
    gs_session_append_tables(job->session, &tables);
    gs_error_set(err, "there is no table \"%.*s\"; the tables are %s", end ? (int)(end - name) : 0,
                 name, gs_buffer_text(&tables));
    gs_buffer_free(&tables);
    return GS_BAD_INPUT;
}

gs_status gs_job_fail(gs_job *job, const char *message, gs_error *err)
{
    static const char unknown_table[] = "Catalog Error: Table with name ";
    message = message ? message : "DuckDB failed";
    pthread_mutex_lock(&job->lock);
    gs_status status = strstr(message, job->failure_cause.message) ? job->failure : GS_OK;
    *err = job->failure_cause;
    job->failure = GS_OK;
    pthread_mutex_unlock(&job->lock);
    if (status != GS_OK)
        return status;
    if (starts_with(message, unknown_table))
        return fail_unknown_table(job, message + strlen(unknown_table), err);
    if (starts_with(message, "Out of Memory Error"))
        return gs_fail(err, GS_FAILED, "the query needs more than its %zu MB of memory",
                       job->session->options.memory_bytes >> 20);
    job->is_engine_changed |= starts_with(message, "FATAL") || starts_with(message, "INTERNAL");

    /* The excerpt that follows may be of SQL that the user did not write. */
    const char *excerpt = strstr(message, "\n\nLINE ");
    gs_error_set(err, "%.*s", (int)(excerpt ? (size_t)(excerpt - message) : strlen(message)),
                 message);
    for (char *at = err->message; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return job->is_engine_changed && !excerpt ? GS_FAILED : GS_BAD_INPUT;
}

/* ---- Statements ---- */

/* Destroys `result`, which has one text unless it has failed. */
static gs_status take_text(gs_job *job, duckdb_state state, duckdb_result *result, gs_buffer *out,
                           gs_error *err)
{
    gs_status status =
        state == DuckDBSuccess ? GS_OK : gs_job_fail(job, duckdb_result_error(result), err);
    duckdb_data_chunk chunk = status == GS_OK ? duckdb_fetch_chunk(*result) : NULL;
    if (chunk) {
        duckdb_string_t *text = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
        gs_buffer_append(out, duckdb_string_t_data(text), duckdb_string_t_length(*text));
    }
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(result);
    return status;
}

gs_status gs_job_convert(gs_job *job, duckdb_prepared_statement conversion, const char *text,
                         gs_buffer *out, gs_error *err)
{
    duckdb_result result;
    duckdb_bind_varchar(conversion, 1, text);
    duckdb_state state = duckdb_execute_prepared(conversion, &result);
    duckdb_clear_bindings(conversion);
    return take_text(job, state, &result, out, err);
}

gs_status gs_job_plan(gs_job *job, const char *select, gs_buffer *out, gs_error *err)
{
    gs_buffer sql = {0};
    gs_buffer_printf(&sql, "SELECT json_serialize_plan(");
    gs_sql_append_string(&sql, gs_bytes_of(select));
    gs_buffer_printf(&sql, ", optimize := true, skip_null := true) AS plan");
    duckdb_result result;
    duckdb_state state = duckdb_query(job->connection, gs_buffer_text(&sql), &result);
    gs_buffer_free(&sql);
    return take_text(job, state, &result, out, err);
}

static gs_status finish_statement(gs_job *job, duckdb_prepared_statement statement, gs_error *err)
{
    duckdb_result result;
    gs_status status = duckdb_execute_prepared(statement, &result) == DuckDBSuccess
                           ? GS_OK
                           : gs_job_fail(job, duckdb_result_error(&result), err);
    duckdb_destroy_result(&result);
    return status;
}

/* DuckDB makes several statements of a PIVOT. */
gs_status gs_job_prepare(gs_job *job, const char *sql, duckdb_prepared_statement *out,
                         gs_error *err)
{
    duckdb_extracted_statements parts;
    idx_t count = duckdb_extract_statements(job->connection, sql, &parts);
    gs_status status =
        count > 0 ? GS_OK : gs_job_fail(job, duckdb_extract_statements_error(parts), err);
    *out = NULL;
    for (idx_t i = 0; i < count && status == GS_OK; i++) {
        forget_mentions(job);
        duckdb_destroy_prepare(out);
        if (duckdb_prepare_extracted_statement(job->connection, parts, i, out) != DuckDBSuccess)
            status = gs_job_fail(job, duckdb_prepare_error(*out), err);
        else if (i + 1 < count)
            status = finish_statement(job, *out, err);
    }
    duckdb_destroy_extracted(&parts);
    return status;
}

/* Left to itself, DuckDB spins while it waits for its other threads, and takes the processor from
 * them and from other queries. */
static bool work_until_ready(duckdb_pending_result pending)
{
    for (;;) {
        duckdb_pending_state state = duckdb_pending_execute_task(pending);
        if (state == DUCKDB_PENDING_RESULT_READY)
            return true;
        /* That is also how it says that a task is blocked, but then it has no message. */
        if (state == DUCKDB_PENDING_ERROR)
            return !duckdb_pending_error(pending) || !*duckdb_pending_error(pending);
        if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
}

gs_status gs_job_start(gs_job *job, duckdb_prepared_statement statement, const char *select,
                       duckdb_result *out, gs_error *err)
{
    *out = (duckdb_result){0};
    if (job->mentions.count > 0 && select)
        gs_plan_conditions(job, select);
    /* A statement that reads the clock is bound once more. */
    job->mentions_bound = 0;
    duckdb_pending_result pending;
    gs_status status = GS_OK;
    if (duckdb_pending_prepared_streaming(statement, &pending) != DuckDBSuccess ||
        !work_until_ready(pending))
        status = gs_job_fail(job, duckdb_pending_error(pending), err);
    else if (duckdb_execute_pending(pending, out) != DuckDBSuccess)
        status = gs_job_fail(job, duckdb_result_error(out), err);
    duckdb_destroy_pending(&pending);
    return status;
}

gs_status gs_job_all(gs_job *job, const char *head, const char *select, size_t max_rows,
                     gs_batch *out, gs_error *err)
{
    char *sql = gs_format("%s%s", head, select);
    duckdb_prepared_statement statement;
    gs_results results = {0};
    gs_status status = gs_job_prepare(job, sql, &statement, err);
    if (status == GS_OK)
        status = gs_job_start(job, statement, select, &results.result, err);
    if (status == GS_OK)
        status = gs_results_describe(&results, err);
    gs_batch rows = gs_batch_like(&results.schema);
    for (bool more = true; status == GS_OK && more && rows.rows <= max_rows;) {
        status = gs_results_append(job, &results, &rows, &more, err);
        if (status == GS_OK &&
            gs_batch_size(&rows) > GS_MIN(job->session->options.memory_bytes, 1U << 30))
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
