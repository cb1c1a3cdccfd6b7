#include "query/engine/watchdog.h"

#include "core/clock.h"
#include "core/thread.h"

enum {
    TICK_MS = 20
};

struct gs_watchdog {
    gs_execution *execution;
    gs_query_limits limits;
    int64_t started_ms;
    gs_periodic *thread;
};

static bool is_stopped(const gs_watchdog *watchdog)
{
    return watchdog->limits.stop && *watchdog->limits.stop;
}

/* Interrupts at every tick, since DuckDB forgets an interruption when the next statement starts. */
static int64_t interrupt_if_due(void *context)
{
    gs_watchdog *watchdog = context;
    int64_t timeout_ms = watchdog->limits.timeout_ms;
    if (is_stopped(watchdog) ||
        (timeout_ms > 0 && gs_monotonic_ms() - watchdog->started_ms >= timeout_ms))
        watchdog->execution->cancelled = true;
    if (watchdog->execution->cancelled)
        duckdb_interrupt(watchdog->execution->connection);
    return TICK_MS;
}

gs_status gs_watchdog_start(gs_execution *execution, gs_query_limits limits, gs_watchdog **out,
                            gs_error *err)
{
    *out = NULL;
    if (!limits.stop && limits.timeout_ms <= 0)
        return GS_OK;
    gs_watchdog *watchdog = *out = gs_alloc(1, sizeof *watchdog);
    *watchdog = (gs_watchdog){execution, limits, .started_ms = gs_monotonic_ms()};
    execution->cancelled = is_stopped(watchdog);
    return gs_periodic_start(interrupt_if_due, watchdog, TICK_MS, &watchdog->thread, err);
}

void gs_watchdog_stop(gs_watchdog *watchdog)
{
    if (!watchdog)
        return;
    gs_periodic_stop(watchdog->thread);
    free(watchdog);
}

gs_status gs_watchdog_explain(const gs_watchdog *watchdog, gs_status status, gs_error *err)
{
    if (!watchdog || !watchdog->execution->cancelled)
        return status;
    return is_stopped(watchdog)
               ? gs_fail(err, GS_FAILED, "the query was interrupted")
               : gs_fail(err, GS_FAILED, "the query ran past its time limit of %g s",
                         (double)watchdog->limits.timeout_ms / 1000);
}
