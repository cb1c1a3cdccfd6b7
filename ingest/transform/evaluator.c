#include "ingest/transform/evaluator.h"

#include "ingest/mapping/time_text.h"
#include "io/duckdb/database.h"
#include "io/duckdb/quoting.h"
#include "io/duckdb/results.h"
#include "io/duckdb/vectors.h"

enum {
    MEMORY_BYTES = 512 << 20,
    MAX_STATEMENTS = 512,
    MINUTE_US = 60 * 1000 * 1000,
};

typedef struct {
    char *sql;
    gs_schema input;
    duckdb_prepared_statement prepared; /* holds the error if it could not be prepared */
} cached_statement;

struct gs_evaluator {
    duckdb_database database;
    duckdb_connection connection;
    GS_LIST(cached_statement) statements;

    const gs_batch *input; /* of the query that is running */
    size_t next_row;
};

/* ---- The table function ---- */

static void add_result_column(duckdb_bind_info info, const gs_column *column)
{
    duckdb_logical_type type = gs_vector_type(column);
    duckdb_bind_add_result_column(info, column->name, type);
    duckdb_destroy_logical_type(&type);
}

static void bind_input(duckdb_bind_info info)
{
    const gs_evaluator *evaluator = duckdb_bind_get_extra_info(info);
    const gs_columns *columns = &evaluator->input->columns;
    for (size_t i = 0; i < columns->count; i++)
        add_result_column(info, &columns->items[i]);
    /* A table needs a column, though nothing reads it. */
    if (columns->count == 0)
        add_result_column(info, &(gs_column){.name = "#", .type.kind = GS_BOOL});
}

static void start_input(duckdb_init_info info)
{
    ((gs_evaluator *)duckdb_init_get_extra_info(info))->next_row = 0;
}

static void scan_input(duckdb_function_info info, duckdb_data_chunk out)
{
    gs_evaluator *evaluator = duckdb_function_get_extra_info(info);
    const gs_batch *input = evaluator->input;
    size_t count = GS_MIN(input->rows - evaluator->next_row, duckdb_vector_size());
    for (size_t i = 0; i < input->columns.count; i++)
        gs_vector_fill(duckdb_data_chunk_get_vector(out, i), &input->columns.items[i],
                       evaluator->next_row, count);
    evaluator->next_row += count;
    duckdb_data_chunk_set_size(out, count);
}

static void add_input_function(gs_evaluator *evaluator)
{
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "gs_input");
    duckdb_table_function_set_extra_info(function, evaluator, NULL);
    duckdb_table_function_set_bind(function, bind_input);
    duckdb_table_function_set_init(function, start_input);
    duckdb_table_function_set_function(function, scan_input);
    duckdb_register_table_function(evaluator->connection, function);
    duckdb_destroy_table_function(&function);
}

/* ---- Queries ---- */

static void forget_statements(gs_evaluator *evaluator)
{
    while (evaluator->statements.count > 0) {
        cached_statement *last = &evaluator->statements.items[--evaluator->statements.count];
        duckdb_destroy_prepare(&last->prepared);
        gs_batch_free(&last->input);
        free(last->sql);
    }
}

static duckdb_prepared_statement prepare(gs_evaluator *evaluator, const char *sql)
{
    for (size_t i = 0; i < evaluator->statements.count; i++) {
        const cached_statement *known = &evaluator->statements.items[i];
        if (strcmp(known->sql, sql) == 0 && gs_batch_same_columns(&known->input, evaluator->input))
            return known->prepared;
    }
    if (evaluator->statements.count == MAX_STATEMENTS)
        forget_statements(evaluator);
    cached_statement *added = gs_list_add(&evaluator->statements);
    *added = (cached_statement){gs_strdup(sql), gs_batch_like(evaluator->input), NULL};
    duckdb_prepare(evaluator->connection, sql, &added->prepared);
    return added->prepared;
}

/* The later lines of DuckDB's message quote our query, which the user has not written. */
static gs_status fail_with(const char *message, gs_status status, gs_error *err)
{
    const char *advice = strstr(message, "\nDid you mean");
    int advice_size = advice ? (int)strcspn(advice + 1, "\n") : 0;
    return gs_fail(err, status, "%.*s%s%.*s", (int)strcspn(message, "\n"), message,
                   advice ? " " : "", advice_size, advice ? advice + 1 : "");
}

static gs_status execute(duckdb_prepared_statement statement, gs_results *results, gs_batch *out,
                         gs_error *err)
{
    if (duckdb_prepare_error(statement))
        return fail_with(duckdb_prepare_error(statement), GS_BAD_CONFIG, err);
    if (duckdb_execute_prepared(statement, &results->result) != DuckDBSuccess)
        return fail_with(duckdb_result_error(&results->result), GS_BAD_INPUT, err);
    if (gs_results_describe(results, err) != GS_OK)
        return gs_fail(err, GS_BAD_CONFIG, "a table cannot hold the result's type; cast it");
    *out = gs_batch_move(&results->schema);
    gs_status status = GS_OK;
    for (bool more = true; status == GS_OK && more;)
        status = gs_results_append(results, out, &more, err);
    return status == GS_OK ? GS_OK : GS_BAD_INPUT;
}

gs_status gs_evaluator_run(gs_evaluator *evaluator, const char *sql, const gs_batch *input,
                           gs_batch *out, gs_error *err)
{
    *out = (gs_batch){0};
    evaluator->input = input;
    gs_results results = {0};
    gs_status status = execute(prepare(evaluator, sql), &results, out, err);
    gs_results_free(&results);
    if (status != GS_OK)
        gs_batch_free(out);
    return status;
}

/* ---- Set-up ---- */

static void append_zone(gs_buffer *sql, const char *time_zone)
{
    int64_t offset_us;
    if (gs_time_scan_offset(gs_bytes_of(time_zone), &offset_us)) {
        int minutes = abs((int)(offset_us / MINUTE_US));
        gs_buffer_printf(sql, "'GMT%c%02d:%02d'", offset_us < 0 ? '-' : '+', minutes / 60,
                         minutes % 60);
    } else {
        gs_sql_append_string(sql, gs_bytes_of(time_zone));
    }
}

static gs_status set_up(gs_evaluator *evaluator, const char *time_zone, gs_error *err)
{
    gs_buffer sql = {0};
    gs_buffer_printf(&sql, "SET GLOBAL TimeZone = ");
    append_zone(&sql, time_zone);
    gs_buffer_printf(&sql, "; SET lock_configuration = true");
    gs_status status = gs_duckdb_set_up(evaluator->database, gs_buffer_text(&sql), err);
    gs_buffer_free(&sql);
    if (status != GS_OK)
        return status;
    if (duckdb_connect(evaluator->database, &evaluator->connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    add_input_function(evaluator);
    return GS_OK;
}

gs_status gs_evaluator_new(const char *time_zone, gs_evaluator **out, gs_error *err)
{
    gs_evaluator *evaluator = gs_alloc(1, sizeof *evaluator);
    gs_duckdb_options options = {.threads = 1, .memory_bytes = MEMORY_BYTES, .locked_down = true};
    gs_status status = gs_duckdb_open(options, &evaluator->database, err);
    if (status == GS_OK)
        status = set_up(evaluator, time_zone ? time_zone : "UTC", err);
    if (status != GS_OK)
        gs_evaluator_free(evaluator);
    *out = status == GS_OK ? evaluator : NULL;
    return status;
}

void gs_evaluator_free(gs_evaluator *evaluator)
{
    if (!evaluator)
        return;
    forget_statements(evaluator);
    free(evaluator->statements.items);
    duckdb_disconnect(&evaluator->connection);
    duckdb_close(&evaluator->database);
    free(evaluator);
}
