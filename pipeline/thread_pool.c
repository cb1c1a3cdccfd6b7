/* A thread takes the next batch from the queue, and carries it through four steps:
 *
 *     decode and hash -> check -> enrich -> route and write
 *
 * The first and the third run on any number of batches at once. The other two take one at a time,
 * in the source's order. Requests and the output's ticks travel the same way, and so find all the
 * batches before them written. */
#include "pipeline/thread_pool.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/parallel_pipeline.h"
#include "core/thread.h"

enum {
    BATCHES_A_THREAD = 4,
    BYTES_A_THREAD = 12 << 20,
    LONGEST_TICK_MS = 50, /* another thread's batch may bring the next commit forward */
};

typedef enum {
    REQUEST_NONE,
    REQUEST_DRAIN,
    REQUEST_FLUSH,
} request;

typedef struct {
    gs_thread_pool *pool;
    uint64_t number; /* of its item, in the order of the queue */
    gs_stream_batch *batch;
    bool has_request;
} carrier;

struct gs_thread_pool {
    gs_stages *stages;
    unsigned wanted;
    gs_table *table;
    gs_thread runner;
    carrier *carriers;
    size_t threads;

    gs_queue *work;      /* batches; the address of `asked`, for a request; NULL, to stop */
    gs_queue *in_flight; /* an empty item for each batch that is queued or carried, to bound them */
    gs_queue *answered;
    request asked;
    gs_flush_result result;
    uint64_t taken;
    _Atomic int64_t next_tick_ms;
    atomic_bool has_seen_events;

    /* The earliest item that failed since the last flush. */
    pthread_mutex_t failure_lock;
    _Atomic uint64_t failed_number; /* UINT64_MAX if none did */
    gs_status status;
    gs_error failure;
};

/* ---- The steps ---- */

static gs_status take_item(void *context, bool *at_end, gs_error *err)
{
    (void)err;
    carrier *at = context;
    gs_thread_pool *pool = at->pool;
    int64_t wait_ms = GS_MIN(pool->next_tick_ms - gs_monotonic_ms(), (int64_t)LONGEST_TICK_MS);
    void *item = NULL;
    *at_end = gs_queue_pop(pool->work, &item, GS_MAX(wait_ms, 1)) && !item;
    at->number = pool->taken++;
    at->has_request = item == &pool->asked;
    at->batch = at->has_request ? NULL : item;
    return GS_OK;
}

static bool is_output_dropping(const gs_thread_pool *pool)
{
    const gs_output *output = pool->stages->output;
    return output->status(output) != GS_OK;
}

/* A failure is kept for the next flush, and must not end the threads. */
static gs_status apply(carrier *at, unsigned stages)
{
    gs_thread_pool *pool = at->pool;
    if (!at->batch || at->number >= pool->failed_number || is_output_dropping(pool))
        return GS_OK;
    gs_error err;
    gs_status status = gs_stages_apply(pool->stages, stages & pool->wanted, at->batch, &err);
    if (status == GS_OK)
        return GS_OK;
    pthread_mutex_lock(&pool->failure_lock);
    if (at->number < pool->failed_number) {
        pool->failed_number = at->number;
        pool->status = status;
        pool->failure = err;
    }
    pthread_mutex_unlock(&pool->failure_lock);
    return GS_OK;
}

static gs_status decode_item(void *context, gs_error *err)
{
    (void)err;
    carrier *at = context;
    apply(at, GS_STAGE_DECODE | GS_STAGE_HASH | GS_STAGE_UNPACK);
    if (at->batch && gs_decoded_batch_events(&at->batch->source.decoded) > 0)
        at->pool->has_seen_events = true;
    return GS_OK;
}

static gs_status check_item(void *at, gs_error *err)
{
    (void)err;
    return apply(at, GS_STAGE_DEDUPLICATE | GS_STAGE_CHECK_REJECTS);
}

/* The checks need to see even an empty read, but only a batch with offsets goes further. */
static unsigned if_it_has_offsets(const carrier *at, unsigned stages)
{
    return at->batch && at->batch->source.progress.ranges.count > 0 ? stages : 0;
}

static gs_status enrich_item(void *at, gs_error *err)
{
    (void)err;
    return apply(at, if_it_has_offsets(at, GS_STAGE_ENRICH));
}

/* No batch follows a request until it is answered, so no thread can fail meanwhile. */
static gs_flush_result flush(gs_thread_pool *pool)
{
    gs_output *output = pool->stages->output;
    gs_flush_result result = {.stage_status = pool->status, .stage_err = pool->failure};
    pool->status = GS_OK;
    pool->failed_number = UINT64_MAX;
    result.status = output->flush(output, &result.err);
    result.was_fenced = result.status == GS_CONFLICT;
    if (result.was_fenced)
        gs_log(GS_LOG_INFO, "%s; dropping what was read since, and going on from the last commit",
               result.err.message);
    if (result.status == GS_OK || result.was_fenced)
        result.status = gs_table_refresh(pool->table, &result.err);
    if (result.status == GS_OK)
        result.status = gs_checkpoint_read(pool->table, &result.checkpoint, &result.err);
    return result;
}

static gs_status write_item(void *context, gs_error *err)
{
    (void)err;
    carrier *at = context;
    gs_thread_pool *pool = at->pool;
    apply(at, if_it_has_offsets(at, GS_STAGE_ROUTE | GS_STAGE_WRITE));
    if (at->has_request && pool->asked == REQUEST_FLUSH)
        pool->result = flush(pool);
    if (at->has_request)
        gs_queue_push(pool->answered, NULL, 0);
    gs_output *output = pool->stages->output;
    int64_t wait_ms = output->tick(output);
    pool->next_tick_ms = gs_monotonic_ms() + wait_ms;
    return GS_OK;
}

static gs_status free_item(void *context, gs_error *err)
{
    (void)err;
    carrier *at = context;
    void *place;
    if (at->batch) {
        gs_stream_batch_free(at->batch);
        gs_queue_pop(at->pool->in_flight, &place, 0);
    }
    return GS_OK;
}

static void *run_steps(void *context)
{
    static const gs_pipeline_stage steps[] = {{decode_item, .is_serial = false},
                                              {check_item, .is_serial = true},
                                              {enrich_item, .is_serial = false},
                                              {write_item, .is_serial = true},
                                              {free_item, .is_serial = false}};
    gs_thread_pool *pool = context;
    gs_parallel_pipeline_run(&(gs_parallel_pipeline){take_item, steps, GS_COUNT(steps),
                                                     pool->carriers, pool->threads,
                                                     sizeof *pool->carriers},
                             &(gs_error){0});
    return NULL;
}

/* ---- The caller's side ---- */

static void free_pool(gs_thread_pool *pool)
{
    gs_queue_free(pool->work);
    gs_queue_free(pool->in_flight);
    gs_queue_free(pool->answered);
    gs_table_close(pool->table);
    pthread_mutex_destroy(&pool->failure_lock);
    free(pool->carriers);
    free(pool);
}

gs_status gs_thread_pool_start(gs_stages *stages, unsigned wanted, size_t threads,
                               const gs_table *table, gs_thread_pool **out, gs_error *err)
{
    size_t most_batches = BATCHES_A_THREAD * (threads + 1);
    gs_thread_pool *pool =
        gs_new(gs_thread_pool, stages, wanted, .carriers = gs_alloc(threads, sizeof(carrier)),
               .threads = threads, .work = gs_queue_new(most_batches + 1),
               .in_flight = gs_queue_new_sized(most_batches, BYTES_A_THREAD * (threads + 1)),
               .answered = gs_queue_new(1), .failure_lock = PTHREAD_MUTEX_INITIALIZER,
               .failed_number = UINT64_MAX);
    for (size_t i = 0; i < threads; i++)
        pool->carriers[i].pool = pool;
    gs_status status = gs_table_open_again(table, &pool->table, err);
    if (status == GS_OK)
        status = gs_thread_start(&pool->runner, run_steps, pool, err);
    return gs_hand_over(status, pool, free_pool, out);
}

void gs_thread_pool_stop(gs_thread_pool *pool)
{
    gs_queue_push(pool->work, NULL, GS_FOREVER_MS);
    gs_thread_join(&pool->runner);
    free_pool(pool);
}

bool gs_thread_pool_offer(gs_thread_pool *pool, gs_stream_batch *batch, int64_t timeout_ms)
{
    size_t bytes = gs_source_batch_bytes(&batch->source);
    return gs_queue_push_sized(pool->in_flight, NULL, bytes, timeout_ms) &&
           gs_queue_push(pool->work, batch, GS_FOREVER_MS);
}

bool gs_thread_pool_is_dropping(const gs_thread_pool *pool)
{
    return pool->failed_number != UINT64_MAX || is_output_dropping(pool);
}

bool gs_thread_pool_has_seen_events(const gs_thread_pool *pool)
{
    return pool->has_seen_events;
}

static bool ask(gs_thread_pool *pool, request wanted, int64_t timeout_ms)
{
    if (pool->asked == REQUEST_NONE) {
        pool->asked = wanted;
        gs_queue_push(pool->work, &pool->asked, GS_FOREVER_MS);
    }
    void *answer;
    if (!gs_queue_pop(pool->answered, &answer, timeout_ms))
        return false;
    pool->asked = REQUEST_NONE;
    return true;
}

bool gs_thread_pool_drain(gs_thread_pool *pool, int64_t timeout_ms)
{
    return ask(pool, REQUEST_DRAIN, timeout_ms);
}

bool gs_thread_pool_flush(gs_thread_pool *pool, gs_flush_result *out, int64_t timeout_ms)
{
    bool is_done = ask(pool, REQUEST_FLUSH, timeout_ms);
    if (is_done)
        *out = pool->result;
    return is_done;
}
