#include "query/engine/engine.h"

#include "io/duckdb/database.h"

/* The subquery keeps DuckDB from binding the function anew for each value of the parameter. */
static gs_status prepare_conversion(duckdb_connection connection, const char *function,
                                    duckdb_prepared_statement *out, gs_error *err)
{
    char *sql = gs_format("SELECT %s(given) FROM (SELECT $1::VARCHAR AS given)", function);
    duckdb_state state = duckdb_prepare(connection, sql, out);
    free(sql);
    return state == DuckDBSuccess
               ? GS_OK
               : gs_fail(err, GS_FAILED, "cannot set DuckDB up: %s", duckdb_prepare_error(*out));
}

static gs_status set_up(gs_engine *engine, const gs_session_options *options, gs_error *err)
{
    duckdb_connection connection;
    if (duckdb_connect(engine->database, &connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    gs_engine_add_tables(engine, connection);
    gs_engine_add_filters(engine, connection);
    gs_engine_add_functions(engine, connection);
    gs_engine_add_hash_id(engine, connection);
    gs_engine_add_cell_areas(engine, connection);
    char *sql = gs_format("%s %s %s", gs_engine_macros, options->macros ? options->macros : "",
                          options->locked_down ? "SET lock_configuration = true" : "");
    gs_status status = gs_duckdb_set_up(engine->database, sql, err);
    if (status == GS_OK)
        status = prepare_conversion(connection, "json_serialize_sql", &engine->sql_to_tree, err);
    if (status == GS_OK)
        status = prepare_conversion(connection, "json_deserialize_sql", &engine->tree_to_sql, err);
    duckdb_disconnect(&connection);
    free(sql);
    return status;
}

gs_status gs_engine_open(const gs_session_options *options, gs_engine **out, gs_error *err)
{
    gs_engine *engine = gs_alloc(1, sizeof *engine);
    gs_status status = gs_duckdb_open(
        (gs_duckdb_options){options->threads, options->memory_bytes, options->locked_down},
        &engine->database, err);
    if (status == GS_OK)
        status = set_up(engine, options, err);
    return gs_hand_over(status, engine, gs_engine_close, out);
}

void gs_engine_close(gs_engine *engine)
{
    if (!engine)
        return;
    duckdb_destroy_prepare(&engine->sql_to_tree);
    duckdb_destroy_prepare(&engine->tree_to_sql);
    duckdb_close(&engine->database);
    free(engine);
}
