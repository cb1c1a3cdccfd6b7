/* A thread that interrupts a query when it is told to stop or is out of time. */
#pragma once
#include "query/engine/execution.h"

typedef struct gs_watchdog gs_watchdog;

/* `out` is NULL if the limits need no watching. End it whatever the result. */
gs_status gs_watchdog_start(gs_execution *execution, gs_query_limits limits, gs_watchdog **out,
                            gs_error *err);
void gs_watchdog_stop(gs_watchdog *watchdog);

/* If the query was interrupted, says why in place of whatever `status` was. */
gs_status gs_watchdog_explain(const gs_watchdog *watchdog, gs_status status, gs_error *err);
