/* DuckDB asks us about each name that it does not know, and is told to call gs_scan(mention, name).
 */
#include "index/features.h"
#include "query/engine/job.h"
#include "query/engine/vectors.h"
#include "query/sql/tokens.h"

/* ---- Names ---- */

/* Takes `value`. */
static void add_parameter(duckdb_replacement_scan_info info, duckdb_value value)
{
    duckdb_replacement_scan_add_parameter(info, value);
    duckdb_destroy_value(&value);
}

static void stand_for_select(duckdb_replacement_scan_info info, const char *select)
{
    duckdb_replacement_scan_set_function_name(info, "query");
    add_parameter(info, duckdb_create_varchar(select));
}

/* As a view, so that only the shapes that a query keeps are spelt out. */
static void stand_for_features(duckdb_replacement_scan_info info, const char *name)
{
    gs_buffer select = {0};
    gs_buffer_printf(&select, "SELECT * EXCLUDE (" GS_FEATURE_SHAPE "), ST_AsText(" GS_FEATURE_SHAPE
                              ") AS polygon FROM gs_scan(-1, ");
    gs_sql_append_string(&select, gs_bytes_of(name));
    gs_buffer_printf(&select, ")");
    stand_for_select(info, gs_buffer_text(&select));
    gs_buffer_free(&select);
}

static int64_t number_mention(gs_job *job, const gs_edition *edition)
{
    if (job->mentions_bound == job->mentions.count)
        *gs_list_add(&job->mentions) = (gs_mention){.edition = edition};
    return (int64_t)job->mentions_bound++;
}

static void resolve_name(duckdb_replacement_scan_info info, const char *name, void *context)
{
    gs_job *job = ((gs_engine *)context)->job;
    gs_relation *relation = job ? gs_session_find(job->session, name) : NULL;
    if (!relation)
        return;
    if (relation->select) {
        stand_for_select(info, relation->select);
        return;
    }
    gs_error err;
    const gs_edition *edition;
    gs_status status = gs_job_pin(job, relation, &edition, &err);
    if (status != GS_OK) {
        gs_job_note_failure(job, status, &err);
        duckdb_replacement_scan_set_error(info, err.message);
    } else if (!edition->scan && gs_batch_find(edition->schema, GS_FEATURE_SHAPE)) {
        stand_for_features(info, name);
    } else {
        duckdb_replacement_scan_set_function_name(info, "gs_scan");
        add_parameter(info, duckdb_create_int64(edition->scan ? number_mention(job, edition) : -1));
        add_parameter(info, duckdb_create_varchar(name));
    }
}

/* ---- Scanning ---- */

typedef struct {
    gs_job *job;
    const gs_edition *edition;
    int64_t mention;
} binding;

typedef struct {
    gs_schema wanted;
    size_t *places; /* for each of DuckDB's columns, its place in the rows */
    gs_pass *pass;  /* NULL for rows in memory */
} scan_state;

typedef struct {
    gs_pass_cursor cursor;
    size_t next_row;
} thread_state;

static size_t count_rows(const gs_edition *edition)
{
    size_t rows = edition->rows.rows;
    for (size_t i = 0; edition->scan && i < gs_scan_files(edition->scan)->count; i++)
        rows += (size_t)gs_data_file_rows(gs_scan_files(edition->scan)->items[i]);
    return rows;
}

static void bind_scan(duckdb_bind_info info)
{
    binding *bound = gs_alloc(1, sizeof *bound);
    duckdb_bind_set_bind_data(info, bound, free);
    duckdb_value mention = duckdb_bind_get_parameter(info, 0),
                 table = duckdb_bind_get_parameter(info, 1);
    char *name = duckdb_is_null_value(table) ? NULL : duckdb_get_varchar(table);
    bound->job = ((gs_engine *)duckdb_bind_get_extra_info(info))->job;
    bound->mention = duckdb_is_null_value(mention) ? -1 : duckdb_get_int64(mention);
    gs_relation *relation = name ? gs_session_find(bound->job->session, name) : NULL;
    for (size_t i = 0; i < bound->job->pins.count; i++)
        if (bound->job->pins.items[i].relation == relation)
            bound->edition = bound->job->pins.items[i].edition;
    duckdb_free(name);
    duckdb_destroy_value(&mention);
    duckdb_destroy_value(&table);
    if (!bound->edition) {
        duckdb_bind_set_error(info, "gs_scan is internal; name the table instead");
        return;
    }
    const gs_columns *columns = &bound->edition->schema->columns;
    for (size_t i = 0; i < columns->count; i++) {
        duckdb_logical_type type = gs_vector_type(&columns->items[i]);
        duckdb_bind_add_result_column(info, columns->items[i].name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, count_rows(bound->edition), false);
}

static void free_scan(void *context)
{
    scan_state *scan = context;
    gs_pass_free(scan->pass);
    gs_batch_free(&scan->wanted);
    free(scan->places);
    free(scan);
}

static const gs_condition *condition_of(const binding *bound)
{
    static const gs_condition always = {0};
    const gs_job *job = bound->job;
    bool is_known = (size_t)bound->mention < job->mentions.count &&
                    job->mentions.items[bound->mention].edition == bound->edition;
    return is_known ? &job->mentions.items[bound->mention].condition : &always;
}

static void start_scan(duckdb_init_info info)
{
    const binding *bound = duckdb_init_get_bind_data(info);
    const gs_columns *columns = &bound->edition->schema->columns;
    size_t count = duckdb_init_get_column_count(info);
    scan_state *scan = gs_alloc(1, sizeof *scan);
    scan->places = gs_alloc(count, sizeof *scan->places);
    for (size_t i = 0; i < count; i++) {
        size_t place = scan->places[i] = duckdb_init_get_column_index(info, i);
        /* To count rows, DuckDB may ask for a column that no table has. */
        if (place >= columns->count || !bound->edition->scan)
            continue;
        const gs_column *wanted =
            gs_columns_find_id(&scan->wanted.columns, columns->items[place].field_id);
        if (!wanted)
            wanted = gs_columns_add(&scan->wanted.columns, gs_column_like(&columns->items[place]));
        scan->places[i] = (size_t)(wanted - scan->wanted.columns.items);
    }
    if (bound->edition->scan)
        scan->pass =
            gs_pass_new((gs_pass_options){bound->edition, &scan->wanted, condition_of(bound),
                                          &bound->job->cancelled, &bound->job->counts});
    duckdb_init_set_max_threads(info, scan->pass ? gs_pass_width(scan->pass) : 1);
    duckdb_init_set_init_data(info, scan, free_scan);
}

static void free_thread(void *context)
{
    gs_pass_cursor_free(&((thread_state *)context)->cursor);
    free(context);
}

static void start_thread(duckdb_init_info info)
{
    duckdb_init_set_init_data(info, gs_alloc(1, sizeof(thread_state)), free_thread);
}

static void give_rows(duckdb_function_info info, duckdb_data_chunk out)
{
    const binding *bound = duckdb_function_get_bind_data(info);
    const scan_state *scan = duckdb_function_get_init_data(info);
    thread_state *thread = duckdb_function_get_local_init_data(info);
    const gs_batch *rows = scan->pass ? &thread->cursor.rows : &bound->edition->rows;
    if (scan->pass && thread->next_row == rows->rows) {
        gs_error err;
        gs_status status = gs_pass_next(scan->pass, &thread->cursor, &err);
        thread->next_row = 0;
        if (status != GS_OK) {
            /* Whatever is wrong with the table, the SQL is not. */
            gs_job_note_failure(bound->job, status == GS_UNAVAILABLE ? status : GS_FAILED, &err);
            duckdb_function_set_error(info, err.message);
            return;
        }
    }
    size_t count = GS_MIN(rows->rows - thread->next_row, duckdb_vector_size());
    for (size_t i = 0; i < duckdb_data_chunk_get_column_count(out); i++)
        if (scan->places[i] < rows->columns.count)
            gs_vector_fill(duckdb_data_chunk_get_vector(out, i),
                           &rows->columns.items[scan->places[i]], thread->next_row, count);
    thread->next_row += count;
    duckdb_data_chunk_set_size(out, count);
}

void gs_engine_add_tables(gs_engine *engine, duckdb_connection connection)
{
    static const duckdb_type parameters[] = {DUCKDB_TYPE_BIGINT, DUCKDB_TYPE_VARCHAR};
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "gs_scan");
    for (size_t i = 0; i < GS_COUNT(parameters); i++) {
        duckdb_logical_type type = duckdb_create_logical_type(parameters[i]);
        duckdb_table_function_add_parameter(function, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_table_function_set_extra_info(function, engine, NULL);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_table_function_set_bind(function, bind_scan);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_local_init(function, start_thread);
    duckdb_table_function_set_function(function, give_rows);
    duckdb_register_table_function(connection, function);
    duckdb_destroy_table_function(&function);
    duckdb_add_replacement_scan(engine->database, resolve_name, engine, NULL);
}
