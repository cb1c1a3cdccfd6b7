/* As much of pg_catalog and information_schema as clients ask for, in a session of its own that
 * holds no data. DuckDB's own would list its internal tables and settings, in its own type names,
 * and none of ours, which it does not know until a query names them. */
#pragma once
#include "query/query.h"
#include "query/sql/tokens.h"

/* The guard refuses DuckDB's pg_ names, so ours have this before them. */
#define GS_PG_CATALOG_PREFIX "_"

/* Whether a word of SQL, quoted or not, is a table or a call that needs the prefix. */
bool gs_pg_catalog_defines(gs_token word);

typedef struct gs_pg_catalog gs_pg_catalog;

/* Borrows `tables`, the session that it describes. */
gs_pg_catalog *gs_pg_catalog_new(gs_session *tables);
void gs_pg_catalog_free(gs_pg_catalog *catalog);

/* The session for one query, which is shown the tables that `reader` allows. Borrows `reader`. */
gs_session *gs_pg_catalog_session(gs_pg_catalog *catalog, const gs_query_limits *reader);
