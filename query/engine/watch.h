/* A thread that interrupts a job when it is told to stop or is out of time. */
#pragma once
#include "query/engine/job.h"
#include "query/query.h"

typedef struct gs_watch gs_watch;

/* `out` is NULL if the limits need no watching. End it whatever the result. */
gs_status gs_watch_start(gs_job *job, gs_query_limits limits, gs_watch **out, gs_error *err);
void gs_watch_end(gs_watch *watch);

/* If the job was interrupted, says why in place of whatever `status` was. */
gs_status gs_watch_explain(const gs_watch *watch, gs_status status, gs_error *err);
