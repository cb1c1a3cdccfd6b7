#include "serve/sql/pool.h"

#include "core/clock.h"
#include "core/queue.h"
#include "core/thread.h"
#include "serve/metrics.h"
#include "serve/sql/supervisor.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    TURN_WAIT_MS = 10000,
    LOOK_EVERY_MS = 50,
    NICENESS = 5,
};

typedef struct {
    const gs_request *request; /* NULL while the seat is free */
    atomic_bool stop;
    int64_t taken_ms;
    gs_sql_supervisor supervisor;
} seat;

struct gs_sql_pool {
    const gs_settings *settings;
    const gs_server_settings *limits;
    gs_session *session;
    seat *seats;
    gs_queue *tickets;    /* one for each free seat */
    pthread_mutex_t lock; /* of the seats' requests */
    gs_periodic *watcher;
    _Atomic uint64_t started, finished, turned_away, busy_ms;
};

/* Panning a map abandons a query at every step. */
static int64_t stop_abandoned_queries(void *context)
{
    gs_sql_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < pool->limits->queries; i++)
        if (pool->seats[i].request && gs_request_is_abandoned(pool->seats[i].request))
            pool->seats[i].stop = true;
    pthread_mutex_unlock(&pool->lock);
    return LOOK_EVERY_MS;
}

gs_status gs_sql_pool_open(const gs_table_context *table_context, gs_sql_pool **out, gs_error *err)
{
    const gs_server_settings *limits = table_context->settings->server;
    gs_sql_pool *pool = *out = gs_alloc(1, sizeof *pool);
    *pool = (gs_sql_pool){table_context->settings,          limits,
                          gs_answer_session(table_context), gs_alloc(limits->queries, sizeof(seat)),
                          gs_queue_new(limits->queries),    .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < limits->queries; i++)
        gs_queue_push(pool->tickets, pool, 0);
    return gs_periodic_start(stop_abandoned_queries, pool, LOOK_EVERY_MS, &pool->watcher, err);
}

void gs_sql_pool_close(gs_sql_pool *pool)
{
    if (!pool)
        return;
    gs_periodic_stop(pool->watcher);
    for (size_t i = 0; i < pool->limits->queries; i++)
        gs_sql_supervisor_end_worker(&pool->seats[i].supervisor);
    gs_session_free(pool->session);
    gs_queue_free(pool->tickets);
    free(pool->seats);
    free(pool);
}

/* The first that is free, so that few workers are started while few are needed. */
static seat *occupy(gs_sql_pool *pool, const gs_request *request)
{
    pthread_mutex_lock(&pool->lock);
    seat *place = pool->seats;
    while (place->request)
        place++;
    place->request = request;
    place->stop = false;
    pthread_mutex_unlock(&pool->lock);
    return place;
}

static gs_status take_seat(gs_sql_pool *pool, const gs_request *request, seat **out, gs_error *err)
{
    void *ticket;
    for (int waited_ms = 0; !gs_queue_pop(pool->tickets, &ticket, LOOK_EVERY_MS);
         waited_ms += LOOK_EVERY_MS)
        if (waited_ms >= TURN_WAIT_MS || gs_request_is_abandoned(request)) {
            pool->turned_away++;
            return gs_fail(err, GS_UNAVAILABLE,
                           "%zu queries are running already (server.limits.queries); try again",
                           pool->limits->queries);
        }
    *out = occupy(pool, request);
    (*out)->taken_ms = gs_monotonic_ms();
    pool->started++;
    /* On Linux this lowers the calling thread alone, and the threads and processes that it starts.
     */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, (id_t)getpid()) + NICENESS);
    return GS_OK;
}

static void leave_seat(gs_sql_pool *pool, seat *place)
{
    pool->finished++;
    pool->busy_ms += (uint64_t)(gs_monotonic_ms() - place->taken_ms);
    pthread_mutex_lock(&pool->lock);
    place->request = NULL;
    pthread_mutex_unlock(&pool->lock);
    gs_queue_push(pool->tickets, pool, 0);
}

gs_status gs_sql_pool_run(gs_sql_pool *pool, const gs_request *request, const char *sql,
                          gs_batch *out, gs_error *err)
{
    *out = (gs_batch){0};
    seat *place;
    gs_status status = take_seat(pool, request, &place, err);
    if (status != GS_OK)
        return status;
    status = gs_answer_rows(pool->session, pool->settings, sql, &place->stop, out, err);
    leave_seat(pool, place);
    return status;
}

gs_status gs_sql_pool_run_apart(gs_sql_pool *pool, const gs_request *request, const char *format,
                                const char *sql, gs_buffer *out, gs_error *err)
{
    seat *place;
    gs_status status = take_seat(pool, request, &place, err);
    if (status != GS_OK)
        return status;
    status =
        gs_sql_supervisor_run(&place->supervisor, pool->settings, request, format, sql, out, err);
    leave_seat(pool, place);
    return status;
}

void gs_sql_pool_append_metrics(gs_sql_pool *pool, gs_buffer *out)
{
    uint64_t finished = pool->finished;
    gs_metric_append(out, "gs_queries_total", "Queries run.", (double)finished);
    gs_metric_append(out, "gs_queries_running", "Queries that run now.",
                     (double)(pool->started - finished));
    gs_metric_append(out, "gs_query_seconds_total", "Time that queries took.",
                     (double)pool->busy_ms / 1000);
    gs_metric_append(out, "gs_queries_turned_away_total", "Queries whose turn did not come.",
                     (double)pool->turned_away);
}
