/* DuckDB inside the process, set up so that the host's time zone and calendar play no part. */
#pragma once
#include "core/status.h"

#include <duckdb.h>

typedef struct {
    size_t threads, memory_bytes;
    bool locked_down; /* SQL reaches no file, and nothing spills to disk */
} gs_duckdb_options;

/* Opens an empty database in memory. Close `out` whatever the result. */
gs_status gs_duckdb_open(gs_duckdb_options options, duckdb_database *out, gs_error *err);

/* Runs statements of our own, which set the database up. */
gs_status gs_duckdb_set_up(duckdb_database database, const char *sql, gs_error *err);
