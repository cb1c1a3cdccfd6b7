/* A job is what the server asks of an SQL worker. It is a JSON object with "format", "sql", "grant"
 * if the caller has one, and whatever more the format needs. */
#pragma once
#include "core/json.h"

/* `sql` must be UTF-8, and `grant` may be NULL. The caller owns the result. */
json_t *gs_sql_job_new(const char *format, const char *sql, const gs_strings *grant);

/* Fills `names`, which the caller frees, and returns it; or returns NULL if the job has no grant.
 */
const gs_strings *gs_sql_job_grant(const json_t *job, gs_strings *names);
