/* The SQL supervisor runs users' SQL in a process that can be killed. Inside one call of a
 * function, such as repeat(), DuckDB neither counts memory nor heeds an interruption, so nothing
 * less holds a query to its limits. The process is kept between queries, for what it has loaded. */
#pragma once
#include "core/json.h"
#include "pipeline/config/settings.h"

#include <sys/types.h>

/* Whoever waits for an answer. Any thread may ask whether it still does. */
typedef struct {
    bool (*has_left)(const void *context);
    const void *context;
} gs_sql_client;

/* Zeroed, it has no worker yet. */
typedef struct {
    pid_t worker;
    int socket;
    bool is_busy; /* the answer has not been read to its end */
    size_t most_bytes;
    int64_t started_ms, time_limit_ms;
} gs_sql_supervisor;

/* Hands a job (serve/sql/job.h) to the worker, which it starts if need be. */
gs_status gs_sql_supervisor_start(gs_sql_supervisor *supervisor, const gs_settings *settings,
                                  const json_t *job, gs_error *err);

/* Fails once the job has had its time. */
gs_status gs_sql_supervisor_check_time(const gs_sql_supervisor *supervisor, gs_error *err);

/* Replaces `out` by the next part of the answer. A worker that is still busy after a failure can
 * only be ended. */
gs_status gs_sql_supervisor_read(gs_sql_supervisor *supervisor, gs_sql_client client,
                                 gs_buffer *out, gs_error *err);

void gs_sql_supervisor_end_worker(gs_sql_supervisor *supervisor);
