/* The pool that runs the server's SQL: locked down, a few queries at a time, behind ingestion in
 * priority, and only for as long as someone waits for the answer. */
#pragma once
#include "serve/route.h"
#include "serve/sql/result.h"

typedef struct gs_sql_pool gs_sql_pool;

/* Borrows the context's settings and file system. Close `out` whatever the result. */
gs_status gs_sql_pool_open(const gs_table_context *table_context, gs_sql_pool **out, gs_error *err);
void gs_sql_pool_close(gs_sql_pool *pool);

/* For SQL that the server wrote. GS_UNAVAILABLE if no slot is free within 10 s. The caller frees
 * `out` whatever the result. */
gs_status gs_sql_pool_run(gs_sql_pool *pool, const gs_request *request, const char *sql,
                          gs_batch *out, gs_error *err);

/* The same for SQL that a user wrote, in a process of its own, as text in the format so named. */
gs_status gs_sql_pool_run_in_worker(gs_sql_pool *pool, const gs_request *request,
                                    const char *format, const char *sql, gs_buffer *out,
                                    gs_error *err);

void gs_sql_pool_append_metrics(gs_sql_pool *pool, gs_buffer *out);
