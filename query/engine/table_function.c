/* The session's tables in DuckDB: a replacement scan turns each name that DuckDB does not know into
 * a call of the table function gs_scan(reference, name).
 */
#include "index/features.h"
#include "io/duckdb/quoting.h"
#include "io/duckdb/vectors.h"
#include "query/engine/execution.h"

/* ---- Names ---- */

/* Takes `value`. */
static void add_parameter(duckdb_replacement_scan_info info, duckdb_value value)
{
    duckdb_replacement_scan_add_parameter(info, value);
    duckdb_destroy_value(&value);
}

static void replace_by_select(duckdb_replacement_scan_info info, const char *select)
{
    duckdb_replacement_scan_set_function_name(info, "query");
    add_parameter(info, duckdb_create_varchar(select));
}

/* As a view, so that only the shapes that a query keeps are converted to WKT. */
static void replace_by_features(duckdb_replacement_scan_info info, const char *name)
{
    gs_buffer select = {0};
    gs_buffer_printf(&select, "SELECT * EXCLUDE (" GS_FEATURE_SHAPE "), ST_AsText(" GS_FEATURE_SHAPE
                              ") AS polygon FROM gs_scan(-1, ");
    gs_sql_append_string(&select, gs_bytes_of(name));
    gs_buffer_printf(&select, ")");
    replace_by_select(info, gs_buffer_text(&select));
    gs_buffer_free(&select);
}

/* DuckDB moves a reader's filter as far down as it can, where it would see, and could quote in an
 * error, the rows that the view leaves out. It moves none past an OFFSET. The plan that is made
 * only for pruning never runs, so it needs no such barrier. */
static void replace_by_view(duckdb_replacement_scan_info info, const gs_execution *execution,
                            const gs_relation *relation)
{
    const gs_expanded_view *expanded = gs_execution_view(execution, relation);
    const char *select = expanded ? expanded->select : relation->select;
    bool hides_rows = execution->grant || (relation->view && relation->view->min_group_count > 0);
    if (!select) {
        duckdb_replacement_scan_set_error(info, "a view cannot be made from itself");
    } else if (hides_rows && !execution->is_planning) {
        char *guarded = gs_format("SELECT * FROM (%s) OFFSET 0", select);
        replace_by_select(info, guarded);
        free(guarded);
    } else {
        replace_by_select(info, select);
    }
}

static int64_t number_table_ref(gs_execution *execution, const gs_relation_version *version)
{
    if (execution->table_refs_bound == execution->table_refs.count)
        *gs_list_add(&execution->table_refs) = (gs_table_ref){.version = version};
    return (int64_t)execution->table_refs_bound++;
}

static void resolve_name(duckdb_replacement_scan_info info, const char *name, void *context)
{
    gs_execution *execution = ((gs_engine *)context)->execution;
    gs_relation *relation = execution ? gs_execution_find(execution, name) : NULL;
    if (!relation)
        return;
    if (relation->select || relation->view) {
        replace_by_view(info, execution, relation);
        return;
    }
    gs_error err;
    const gs_relation_version *version;
    gs_status status = gs_execution_pin(execution, relation, &version, &err);
    if (status != GS_OK) {
        gs_execution_note_failure(execution, status, &err);
        duckdb_replacement_scan_set_error(info, err.message);
    } else if (!version->scan && gs_batch_find(version->schema, GS_FEATURE_SHAPE)) {
        replace_by_features(info, name);
    } else {
        duckdb_replacement_scan_set_function_name(info, "gs_scan");
        add_parameter(
            info, duckdb_create_int64(version->scan ? number_table_ref(execution, version) : -1));
        add_parameter(info, duckdb_create_varchar(name));
    }
}

/* ---- Scanning ---- */

typedef struct {
    gs_execution *execution;
    const gs_relation_version *version;
    int64_t table_ref;
} binding;

typedef struct {
    gs_schema wanted;
    size_t *places;         /* for each of DuckDB's columns, its place in the rows */
    gs_parallel_scan *scan; /* NULL for rows in memory */
} scan_state;

typedef struct {
    gs_parallel_scan_cursor cursor;
    size_t next_row;
} thread_state;

static size_t count_rows(const gs_relation_version *version)
{
    size_t rows = version->rows.rows;
    for (size_t i = 0; version->files && i < version->files->count; i++)
        rows += (size_t)gs_data_file_rows(version->files->items[i]);
    return rows;
}

static void bind_scan(duckdb_bind_info info)
{
    binding *bound = gs_alloc(1, sizeof *bound);
    duckdb_bind_set_bind_data(info, bound, free);
    duckdb_value table_ref = duckdb_bind_get_parameter(info, 0),
                 table = duckdb_bind_get_parameter(info, 1);
    char *name = duckdb_is_null_value(table) ? NULL : duckdb_get_varchar(table);
    bound->execution = ((gs_engine *)duckdb_bind_get_extra_info(info))->execution;
    bound->table_ref = duckdb_is_null_value(table_ref) ? -1 : duckdb_get_int64(table_ref);
    gs_relation *relation = name ? gs_execution_find(bound->execution, name) : NULL;
    for (size_t i = 0; i < bound->execution->pins.count; i++)
        if (bound->execution->pins.items[i].relation == relation)
            bound->version = bound->execution->pins.items[i].version;
    duckdb_free(name);
    duckdb_destroy_value(&table_ref);
    duckdb_destroy_value(&table);
    if (!bound->version) {
        duckdb_bind_set_error(info, "gs_scan is internal; name the table instead");
        return;
    }
    const gs_columns *columns = &bound->version->schema->columns;
    for (size_t i = 0; i < columns->count; i++) {
        duckdb_logical_type type = gs_vector_type(&columns->items[i]);
        duckdb_bind_add_result_column(info, columns->items[i].name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, count_rows(bound->version), false);
}

static void free_scan(void *context)
{
    scan_state *state = context;
    gs_parallel_scan_free(state->scan);
    gs_batch_free(&state->wanted);
    free(state->places);
    free(state);
}

static const gs_condition *condition_of(const binding *bound)
{
    static const gs_condition always = {0};
    const gs_execution *execution = bound->execution;
    bool is_known = (size_t)bound->table_ref < execution->table_refs.count &&
                    execution->table_refs.items[bound->table_ref].version == bound->version;
    return is_known ? &execution->table_refs.items[bound->table_ref].condition : &always;
}

/* A damaged table is no fault of the SQL, so it is never GS_BAD_INPUT. */
static void note_scan_failure(const binding *bound, gs_status status, const gs_error *err)
{
    gs_execution_note_failure(bound->execution, status == GS_UNAVAILABLE ? status : GS_FAILED, err);
}

static void open_scan(duckdb_init_info info, const binding *bound, scan_state *state)
{
    gs_execution *execution = bound->execution;
    gs_parallel_scan_options options = {bound->version,      &state->wanted,
                                        condition_of(bound), &execution->cancelled,
                                        &execution->counts,  execution->options->threads};
    gs_error err;
    gs_status status = gs_parallel_scan_open(options, &state->scan, &err);
    if (status != GS_OK) {
        note_scan_failure(bound, status, &err);
        duckdb_init_set_error(info, err.message);
    }
}

static void start_scan(duckdb_init_info info)
{
    const binding *bound = duckdb_init_get_bind_data(info);
    const gs_columns *columns = &bound->version->schema->columns;
    size_t count = duckdb_init_get_column_count(info);
    scan_state *state = gs_alloc(1, sizeof *state);
    state->places = gs_alloc(count, sizeof *state->places);
    for (size_t i = 0; i < count; i++) {
        size_t place = state->places[i] = duckdb_init_get_column_index(info, i);
        /* To count rows, DuckDB may ask for a column that no table has. */
        if (place >= columns->count || !bound->version->scan)
            continue;
        const gs_column *wanted =
            gs_columns_find_id(&state->wanted.columns, columns->items[place].field_id);
        if (!wanted)
            wanted = gs_columns_add(&state->wanted.columns, gs_column_like(&columns->items[place]));
        state->places[i] = (size_t)(wanted - state->wanted.columns.items);
    }
    if (bound->version->scan)
        open_scan(info, bound, state);
    duckdb_init_set_max_threads(info, state->scan ? gs_parallel_scan_max_threads(state->scan) : 1);
    duckdb_init_set_init_data(info, state, free_scan);
}

static void free_thread(void *context)
{
    gs_parallel_scan_cursor_free(&((thread_state *)context)->cursor);
    free(context);
}

static void start_thread(duckdb_init_info info)
{
    duckdb_init_set_init_data(info, gs_alloc(1, sizeof(thread_state)), free_thread);
}

static void scan_rows(duckdb_function_info info, duckdb_data_chunk out)
{
    const binding *bound = duckdb_function_get_bind_data(info);
    const scan_state *state = duckdb_function_get_init_data(info);
    thread_state *thread = duckdb_function_get_local_init_data(info);
    const gs_batch *rows = state->scan ? &thread->cursor.rows : &bound->version->rows;
    if (state->scan && thread->next_row == rows->rows) {
        gs_error err;
        gs_status status = gs_parallel_scan_next(state->scan, &thread->cursor, &err);
        thread->next_row = 0;
        if (status != GS_OK) {
            note_scan_failure(bound, status, &err);
            duckdb_function_set_error(info, err.message);
            return;
        }
    }
    size_t count = GS_MIN(rows->rows - thread->next_row, duckdb_vector_size());
    for (size_t i = 0; i < duckdb_data_chunk_get_column_count(out); i++)
        if (state->places[i] < rows->columns.count)
            gs_vector_fill(duckdb_data_chunk_get_vector(out, i),
                           &rows->columns.items[state->places[i]], thread->next_row, count);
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
    duckdb_table_function_set_function(function, scan_rows);
    duckdb_register_table_function(connection, function);
    duckdb_destroy_table_function(&function);
    duckdb_add_replacement_scan(engine->database, resolve_name, engine, NULL);
}
