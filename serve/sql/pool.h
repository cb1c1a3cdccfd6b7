/* The pool that runs the server's SQL: locked down, a few queries at a time, behind ingestion in
 * priority, and only for as long as someone waits for the answer. */
#pragma once
#include "serve/route.h"
#include "serve/sql/result.h"
#include "serve/sql/supervisor.h"

typedef struct gs_sql_pool gs_sql_pool;

/* Borrows the context's settings and file system. Close `out` whatever the result. */
gs_status gs_sql_pool_open(const gs_table_context *table_context, gs_sql_pool **out, gs_error *err);
void gs_sql_pool_close(gs_sql_pool *pool);

/* For SQL that the server wrote. GS_UNAVAILABLE if no slot is free within 10 s. The caller frees
 * `out` whatever the result. */
gs_status gs_sql_pool_run(gs_sql_pool *pool, const gs_request *request, const char *sql,
                          gs_batch *out, gs_error *err);

/* The same for a job (serve/sql/job.h) of SQL that a user wrote, in a process of its own. */
gs_status gs_sql_pool_run_in_worker(gs_sql_pool *pool, const gs_request *request, const json_t *job,
                                    gs_buffer *out, gs_error *err);

/* A job whose answer is read part by part. It keeps its slot until it is closed. */
typedef struct gs_sql_stream gs_sql_stream;

/* `*out` is NULL on failure. */
gs_status gs_sql_stream_open(gs_sql_pool *pool, gs_sql_client client, const json_t *job,
                             gs_sql_stream **out, gs_error *err);

/* Replaces `out` by the next part. After the last, or a failure, it closes and clears `*stream`. */
gs_status gs_sql_stream_read(gs_sql_stream **stream, gs_buffer *out, gs_error *err);

/* Fails, and closes and clears `*stream`, if it has had its time, read or not. */
gs_status gs_sql_stream_expire(gs_sql_stream **stream, gs_error *err);

/* Stops the job if it still runs, and clears `*stream`, which may be NULL already. */
void gs_sql_stream_close(gs_sql_stream **stream);

void gs_sql_pool_append_metrics(gs_sql_pool *pool, gs_buffer *out);
