/* A DuckDB instance that knows our tables and functions. Each runs one query at a time, which gives
 * every query a memory limit of its own, and lets the callbacks find that query's execution. */
#pragma once
#include "query/options.h"

#include <duckdb.h>

typedef struct gs_execution gs_execution;

typedef struct {
    duckdb_database database;
    duckdb_prepared_statement sql_to_tree, tree_to_sql; /* from text to text; a tree is JSON */
    gs_execution *execution;                            /* NULL while idle */
} gs_engine;

gs_status gs_engine_open(const gs_session_options *options, gs_engine **out, gs_error *err);
void gs_engine_close(gs_engine *engine);

/* These register functions with DuckDB, in table_function.c, filters.c, functions.c and hash_id.c.
 */
void gs_engine_add_tables(gs_engine *engine, duckdb_connection connection);
void gs_engine_add_filters(gs_engine *engine, duckdb_connection connection);
void gs_engine_add_functions(gs_engine *engine, duckdb_connection connection);
void gs_engine_add_hash_id(gs_engine *engine, duckdb_connection connection);
void gs_engine_add_cell_areas(gs_engine *engine, duckdb_connection connection);

/* Appends the names of the functions that begin with ST_. */
void gs_engine_list_shape_functions(gs_buffer *out);

/* SQL that creates the macros of functions.c. */
extern const char gs_engine_macros[];
