#include "serve/sql/pool.h"

#include "core/clock.h"
#include "core/queue.h"
#include "core/thread.h"
#include "serve/metrics.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SLOT_WAIT_MS = 10000,
    POLL_MS = 50,
    NICENESS = 5,
};

/* To its holder, a slot is a stream. */
typedef struct gs_sql_stream {
    gs_sql_pool *pool;
    gs_sql_client client; /* zeroed while the slot is free */
    atomic_bool stop;
    int64_t taken_ms;
    gs_sql_supervisor supervisor;
} worker_slot;

struct gs_sql_pool {
    const gs_settings *settings;
    const gs_server_settings *limits;
    gs_session *session;
    worker_slot *slots;
    gs_queue *permits;    /* one for each free slot */
    pthread_mutex_t lock; /* guards the slots' clients */
    gs_periodic *watcher;
    _Atomic uint64_t started, finished, turned_away, busy_ms;
};

static bool is_abandoned(const void *request)
{
    return gs_request_is_abandoned(request);
}

static gs_sql_client client_of(const gs_request *request)
{
    return (gs_sql_client){is_abandoned, request};
}

/* Panning a map abandons a query at every step. */
static int64_t stop_abandoned_queries(void *context)
{
    gs_sql_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (worker_slot *slot = pool->slots; slot < pool->slots + pool->limits->queries; slot++)
        if (slot->client.context && slot->client.has_left(slot->client.context))
            slot->stop = true;
    pthread_mutex_unlock(&pool->lock);
    return POLL_MS;
}

gs_status gs_sql_pool_open(const gs_table_context *table_context, gs_sql_pool **out, gs_error *err)
{
    const gs_server_settings *limits = table_context->settings->server;
    gs_sql_pool *pool = *out = gs_alloc(1, sizeof *pool);
    *pool = (gs_sql_pool){table_context->settings,
                          limits,
                          gs_sql_server_session(table_context),
                          gs_alloc(limits->queries, sizeof(worker_slot)),
                          gs_queue_new(limits->queries),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < limits->queries; i++)
        gs_queue_push(pool->permits, pool, 0);
    return gs_periodic_start(stop_abandoned_queries, pool, POLL_MS, &pool->watcher, err);
}

void gs_sql_pool_close(gs_sql_pool *pool)
{
    if (!pool)
        return;
    gs_periodic_stop(pool->watcher);
    for (size_t i = 0; i < pool->limits->queries; i++)
        gs_sql_supervisor_end_worker(&pool->slots[i].supervisor);
    gs_session_free(pool->session);
    gs_queue_free(pool->permits);
    free(pool->slots);
    free(pool);
}

/* The first that is free, so that few workers are started while few are needed. */
static worker_slot *take_free_slot(gs_sql_pool *pool, gs_sql_client client)
{
    pthread_mutex_lock(&pool->lock);
    worker_slot *slot = pool->slots;
    while (slot->client.context)
        slot++;
    slot->pool = pool;
    slot->client = client;
    slot->stop = false;
    pthread_mutex_unlock(&pool->lock);
    return slot;
}

static gs_status acquire_slot(gs_sql_pool *pool, gs_sql_client client, worker_slot **out,
                              gs_error *err)
{
    void *permit;
    for (int waited_ms = 0; !gs_queue_pop(pool->permits, &permit, POLL_MS); waited_ms += POLL_MS)
        if (waited_ms >= SLOT_WAIT_MS || client.has_left(client.context)) {
            pool->turned_away++;
            return gs_fail(err, GS_UNAVAILABLE,
                           "%zu queries are running already (server.limits.queries); try again",
                           pool->limits->queries);
        }
    *out = take_free_slot(pool, client);
    (*out)->taken_ms = gs_monotonic_ms();
    pool->started++;
    /* On Linux this lowers the calling thread alone, and the threads and processes that it starts.
     */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, (id_t)getpid()) + NICENESS);
    return GS_OK;
}

static void release_slot(gs_sql_pool *pool, worker_slot *slot)
{
    pool->finished++;
    pool->busy_ms += (uint64_t)(gs_monotonic_ms() - slot->taken_ms);
    pthread_mutex_lock(&pool->lock);
    slot->client = (gs_sql_client){0};
    pthread_mutex_unlock(&pool->lock);
    gs_queue_push(pool->permits, pool, 0);
}

gs_status gs_sql_pool_run(gs_sql_pool *pool, const gs_request *request, const char *sql,
                          gs_batch *out, gs_error *err)
{
    *out = (gs_batch){0};
    worker_slot *slot;
    gs_status status = acquire_slot(pool, client_of(request), &slot, err);
    if (status != GS_OK)
        return status;
    status = gs_sql_result_rows(pool->session, pool->settings, sql, NULL, &slot->stop, out, err);
    release_slot(pool, slot);
    return status;
}

gs_status gs_sql_pool_run_in_worker(gs_sql_pool *pool, const gs_request *request, const json_t *job,
                                    gs_buffer *out, gs_error *err)
{
    gs_sql_stream *stream;
    gs_status status = gs_sql_stream_open(pool, client_of(request), job, &stream, err);
    return status == GS_OK ? gs_sql_stream_read(&stream, out, err) : status;
}

gs_status gs_sql_stream_open(gs_sql_pool *pool, gs_sql_client client, const json_t *job,
                             gs_sql_stream **out, gs_error *err)
{
    *out = NULL;
    gs_status status = acquire_slot(pool, client, out, err);
    if (status == GS_OK)
        status = gs_sql_supervisor_start(&(*out)->supervisor, pool->settings, job, err);
    if (status != GS_OK)
        gs_sql_stream_close(out);
    return status;
}

gs_status gs_sql_stream_read(gs_sql_stream **stream, gs_buffer *out, gs_error *err)
{
    worker_slot *slot = *stream;
    gs_status status = gs_sql_supervisor_read(&slot->supervisor, slot->client, out, err);
    if (status != GS_OK || !slot->supervisor.is_busy)
        gs_sql_stream_close(stream);
    return status;
}

gs_status gs_sql_stream_expire(gs_sql_stream **stream, gs_error *err)
{
    gs_status status = gs_sql_supervisor_check_time(&(*stream)->supervisor, err);
    if (status != GS_OK)
        gs_sql_stream_close(stream);
    return status;
}

void gs_sql_stream_close(gs_sql_stream **stream)
{
    worker_slot *slot = *stream;
    if (!slot)
        return;
    if (slot->supervisor.is_busy)
        gs_sql_supervisor_end_worker(&slot->supervisor);
    release_slot(slot->pool, slot);
    *stream = NULL;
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
