/* The SQL session of a config: `events`, the layers, `cells`, the rollups, the catalog and the
 * views. */
#pragma once
#include "pipeline/table_context.h"
#include "query/query.h"

/* Borrows the context's settings and file system, and needs no table yet. The level in `options` is
 * ignored. */
gs_session *gs_sql_session_open(const gs_table_context *table_context, gs_session_options options);
