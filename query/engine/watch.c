#include "query/engine/watch.h"

#include "core/clock.h"
#include "core/queue.h"

enum {
    TICK_MS = 20
};

struct gs_watch {
    gs_job *job;
    gs_query_limits limits;
    int64_t started_ms;
    pthread_t thread;
    gs_queue *ended;
};

static bool is_stopped(const gs_watch *watch)
{
    return watch->limits.stop && *watch->limits.stop;
}

/* Again and again, since DuckDB forgets an interruption when the next statement starts. */
static void *keep_watch(void *context)
{
    gs_watch *watch = context;
    int64_t timeout_ms = watch->limits.timeout_ms;
    while (!gs_queue_pop(watch->ended, &(void *){0}, TICK_MS)) {
        if (is_stopped(watch) ||
            (timeout_ms > 0 && gs_monotonic_ms() - watch->started_ms >= timeout_ms))
            watch->job->cancelled = true;
        if (watch->job->cancelled)
            duckdb_interrupt(watch->job->connection);
    }
    return NULL;
}

gs_watch *gs_watch_start(gs_job *job, gs_query_limits limits)
{
    if (!limits.stop && limits.timeout_ms <= 0)
        return NULL;
    gs_watch *watch = gs_alloc(1, sizeof *watch);
    *watch = (gs_watch){job, limits, .started_ms = gs_monotonic_ms()};
    job->cancelled = is_stopped(watch);
    watch->ended = gs_queue_new(1);
    if (pthread_create(&watch->thread, NULL, keep_watch, watch) != 0)
        abort();
    return watch;
}

void gs_watch_end(gs_watch *watch)
{
    if (!watch)
        return;
    gs_queue_push(watch->ended, NULL, GS_FOREVER_MS);
    pthread_join(watch->thread, NULL);
    gs_queue_free(watch->ended);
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
