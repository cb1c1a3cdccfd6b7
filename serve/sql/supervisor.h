/* The SQL supervisor runs users' SQL in a process that can be killed. Inside one call of a
 * function, such as repeat(), DuckDB neither counts memory nor heeds an interruption, so nothing
 * less holds a query to its limits. The process is kept between queries, for what it has loaded. */
#pragma once
#include "pipeline/config/settings.h"
#include "serve/route.h"

#include <sys/types.h>

/* Zeroed, it has no worker yet. */
typedef struct {
    pid_t worker;
    int socket;
} gs_sql_supervisor;

/* Fills `out` with the result in that format (serve/sql/result.h). */
gs_status gs_sql_supervisor_run(gs_sql_supervisor *supervisor, const gs_settings *settings,
                                const gs_request *request, const char *format, const char *sql,
                                gs_buffer *out, gs_error *err);

void gs_sql_supervisor_end_worker(gs_sql_supervisor *supervisor);
