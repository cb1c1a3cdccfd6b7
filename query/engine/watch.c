#include "query/engine/watch.h"

#include "core/clock.h"
#include "core/thread.h"

enum {
    TICK_MS = 20
};

struct gs_watch {
    gs_job *job;
    gs_query_limits limits;
    int64_t started_ms;
    gs_periodic *thread;
};

static bool is_stopped(const gs_watch *watch)
{
    return watch->limits.stop && *watch->limits.stop;
}

/* Again and again, since DuckDB forgets an interruption when the next statement starts. */
static int64_t interrupt_if_due(void *context)
{
    gs_watch *watch = context;
    int64_t timeout_ms = watch->limits.timeout_ms;
    if (is_stopped(watch) ||
        (timeout_ms > 0 && gs_monotonic_ms() - watch->started_ms >= timeout_ms))
        watch->job->cancelled = true;
    if (watch->job->cancelled)
        duckdb_interrupt(watch->job->connection);
    return TICK_MS;
}

gs_status gs_watch_start(gs_job *job, gs_query_limits limits, gs_watch **out, gs_error *err)
{
    *out = NULL;
    if (!limits.stop && limits.timeout_ms <= 0)
        return GS_OK;
    gs_watch *watch = *out = gs_alloc(1, sizeof *watch);
    *watch = (gs_watch){job, limits, .started_ms = gs_monotonic_ms()};
    job->cancelled = is_stopped(watch);
    return gs_periodic_start(interrupt_if_due, watch, TICK_MS, &watch->thread, err);
}

void gs_watch_end(gs_watch *watch)
{
    if (!watch)
        return;
    gs_periodic_stop(watch->thread);
    free(watch);
}

gs_status gs_watch_explain(const gs_watch *watch, gs_status status, gs_error *err)
{
    if (!watch || !watch->job->cancelled)
        return status;
    return is_stopped(watch) ? gs_fail(err, GS_FAILED, "the query was interrupted")
                             : gs_fail(err, GS_FAILED, "the query ran past its time limit of %g s",
                                       (double)watch->limits.timeout_ms / 1000);
}
