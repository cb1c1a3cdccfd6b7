#include "query/engine/engine.h"

#include "core/random.h"

static duckdb_config config_for(const gs_session_options *options)
{
    const char *temporary = getenv("TMPDIR");
    /* DuckDB makes the folder only if it spills, and removes it. */
    char *spill = options->locked_down
                      ? gs_strdup("")
                      : gs_format("%s/geosluice-%s", temporary && *temporary ? temporary : "/tmp",
                                  gs_uuid_new().text);
    char *threads = gs_format("%zu", options->threads);
    char *memory = gs_format("%zuB", options->memory_bytes);
    const char *settings[][2] = {
        {"threads", threads},
        {"memory_limit", memory},
        {"temp_directory", spill},
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_access", options->locked_down ? "false" : "true"},
    };
    duckdb_config config;
    duckdb_create_config(&config);
    for (size_t i = 0; i < GS_COUNT(settings); i++)
        duckdb_set_config(config, settings[i][0], settings[i][1]);
    free(spill);
    free(threads);
    free(memory);
    return config;
}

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

static gs_status set_up(gs_engine *engine, bool locked_down, gs_error *err)
{
    duckdb_connection connection;
    if (duckdb_connect(engine->database, &connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    gs_engine_add_tables(engine, connection);
    gs_engine_add_filters(engine, connection);
    gs_engine_add_functions(engine, connection);
    char *sql = gs_format("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; %s %s",
                          gs_engine_macros, locked_down ? "SET lock_configuration = true" : "");
    duckdb_result result;
    gs_status status =
        duckdb_query(connection, sql, &result) == DuckDBSuccess
            ? GS_OK
            : gs_fail(err, GS_FAILED, "cannot set DuckDB up: %s", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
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
    duckdb_config config = config_for(options);
    char *cause = NULL;
    gs_status status = duckdb_open_ext(NULL, &engine->database, config, &cause) == DuckDBSuccess
                           ? set_up(engine, options->locked_down, err)
                           : gs_fail(err, GS_FAILED, "cannot start DuckDB: %s", cause);
    duckdb_free(cause);
    duckdb_destroy_config(&config);
    if (status != GS_OK)
        gs_engine_close(engine);
    *out = status == GS_OK ? engine : NULL;
    return status;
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
