/* The check of a locked-down session's SQL. DuckDB's own file access is off as well. */
#pragma once
#include "query/scan/relation.h"
#include "query/sql/syntax.h"

/* GS_BAD_INPUT unless `query`, which may be NULL, is a SELECT that keeps to the session's tables.
 */
gs_status gs_guard_query(const gs_relations *relations, json_t *query, gs_error *err);

/* Whether a table of that name is the engine's. */
bool gs_guard_reserves(const char *table);
