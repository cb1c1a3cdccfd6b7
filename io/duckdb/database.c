#include "io/duckdb/database.h"

#include "core/memory.h"
#include "core/random.h"

static duckdb_config config_for(gs_duckdb_options options)
{
    const char *temporary = getenv("TMPDIR");
    /* DuckDB makes the folder only if it spills, and removes it. */
    char *spill = options.locked_down
                      ? gs_strdup("")
                      : gs_format("%s/geosluice-%s", temporary && *temporary ? temporary : "/tmp",
                                  gs_uuid_new().text);
    char *threads = gs_format("%zu", options.threads);
    char *memory = gs_format("%zuB", options.memory_bytes);
    const char *settings[][2] = {
        {"threads", threads},
        {"memory_limit", memory},
        {"temp_directory", spill},
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_access", options.locked_down ? "false" : "true"},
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

gs_status gs_duckdb_open(gs_duckdb_options options, duckdb_database *out, gs_error *err)
{
    duckdb_config config = config_for(options);
    char *cause = NULL;
    gs_status status =
        duckdb_open_ext(NULL, out, config, &cause) == DuckDBSuccess
            ? gs_duckdb_set_up(
                  *out, "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'", err)
            : gs_fail(err, GS_FAILED, "cannot start DuckDB: %s", cause);
    duckdb_free(cause);
    duckdb_destroy_config(&config);
    return status;
}

gs_status gs_duckdb_set_up(duckdb_database database, const char *sql, gs_error *err)
{
    duckdb_connection connection;
    if (duckdb_connect(database, &connection) != DuckDBSuccess)
        return gs_fail(err, GS_FAILED, "cannot connect to DuckDB");
    duckdb_result result;
    gs_status status =
        duckdb_query(connection, sql, &result) == DuckDBSuccess
            ? GS_OK
            : gs_fail(err, GS_FAILED, "cannot set DuckDB up: %s", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    return status;
}
