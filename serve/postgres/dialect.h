/* From what PostgreSQL's clients write to SQL that a session runs. Every statement loses the schema
 * "public" and gets the values of functions such as current_user. One that asks the system catalog
 * is also freed of what DuckDB reads differently. The guard checks the result, not the original. */
#pragma once
#include "serve/postgres/variables.h"

/* What a statement can ask about its connection. */
typedef struct {
    char *user, *database;
    uint32_t process_id;
    gs_pg_variables variables;
} gs_pg_identity;

/* Appends the statement, and returns whether it is for serve/postgres/system_catalog.h. */
bool gs_pg_translate(const gs_pg_identity *identity, const char *sql, gs_buffer *out);
