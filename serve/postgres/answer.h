/* The SQL worker's side of PostgreSQL's protocol. It encodes the rows, so that the server, which
 * may be ingesting too, only passes them on. */
#pragma once
#include "core/json.h"
#include "serve/postgres/dialect.h"
#include "serve/postgres/message.h"
#include "serve/postgres/system_catalog.h"

#define GS_PG_JOB_FORMAT "postgres"

/* A job (serve/sql/job.h) whose answer is a RowDescription and then DataRows, whole in each part.
 * With NULL `formats` it runs nothing, and a second RowDescription describes the parameters. */
json_t *gs_pg_job_new(const gs_pg_identity *identity, const char *sql, const gs_strings *grant,
                      const gs_pg_formats *formats);

/* Sends the answer over the worker's channel. `catalog` describes `session`. */
void gs_pg_job_answer(const json_t *job, gs_session *session, gs_pg_catalog *catalog,
                      const gs_query_limits *limits, int socket);
