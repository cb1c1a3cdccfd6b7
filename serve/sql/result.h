/* A query's result within the server's limits, as rows and as the body of a reply. */
#pragma once
#include "pipeline/table_context.h"
#include "query/query.h"

/* A locked-down session. Borrows the context's settings and file system. */
gs_session *gs_sql_server_session(const gs_table_context *table_context);

/* The whole result or a failure, never a part. `grant` and `stop` may be NULL. The caller frees
 * `out` whatever the result. */
gs_status gs_sql_result_rows(gs_session *session, const gs_settings *settings, const char *sql,
                             const gs_strings *grant, const atomic_bool *stop, gs_batch *out,
                             gs_error *err);

typedef struct {
    const char *name, *media_type;
    gs_status (*write)(const gs_batch *rows, gs_buffer *out, gs_error *err);
} gs_sql_result_format;

/* NULL if there is none. */
const gs_sql_result_format *gs_sql_result_format_named(const char *name);

#define GS_SQL_RESULT_FORMATS "json, table, csv, geojson or gpkg"
