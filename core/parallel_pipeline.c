#include "core/parallel_pipeline.h"

#include "core/memory.h"
#include "core/parallel.h"

#include <pthread.h>
#include <stdint.h>

/* Items are numbered from 0. Step 0 is `next`, and the stages follow. */
typedef struct {
    const gs_parallel_pipeline *pipeline;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    size_t taken;  /* items that threads have asked for */
    size_t end;    /* the first item that failed or does not exist */
    size_t *turns; /* for each serial step, the item that it takes next */
    gs_status status;
    gs_error *err;
} progress;

static size_t take_number(progress *shared)
{
    pthread_mutex_lock(&shared->lock);
    size_t item = shared->taken++;
    pthread_mutex_unlock(&shared->lock);
    return item;
}

/* False if the item lies past the end. */
static bool wait_for_turn(progress *shared, size_t step, size_t item)
{
    pthread_mutex_lock(&shared->lock);
    while (item < shared->end && shared->turns[step] != item)
        pthread_cond_wait(&shared->changed, &shared->lock);
    bool is_wanted = item < shared->end;
    pthread_mutex_unlock(&shared->lock);
    return is_wanted;
}

static void pass_turn(progress *shared, size_t step)
{
    pthread_mutex_lock(&shared->lock);
    shared->turns[step]++;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->lock);
}

static void end_at(progress *shared, size_t item, gs_status status, const gs_error *cause)
{
    pthread_mutex_lock(&shared->lock);
    if (item < shared->end) {
        shared->end = item;
        shared->status = status;
        if (status != GS_OK)
            *shared->err = *cause;
        pthread_cond_broadcast(&shared->changed);
    }
    pthread_mutex_unlock(&shared->lock);
}

/* False if there will be no more items. */
static bool carry_item(progress *shared, void *worker)
{
    const gs_parallel_pipeline *pipeline = shared->pipeline;
    size_t item = take_number(shared);
    for (size_t step = 0; step <= pipeline->stage_count; step++) {
        const gs_pipeline_stage *stage = step > 0 ? &pipeline->stages[step - 1] : NULL;
        bool is_serial = !stage || stage->is_serial, at_end = false;
        if (is_serial && !wait_for_turn(shared, step, item))
            return false;
        gs_error err;
        gs_status status = stage ? stage->run(worker, &err) : pipeline->next(worker, &at_end, &err);
        if (status != GS_OK || at_end) {
            end_at(shared, item, status, &err);
            return false;
        }
        if (is_serial)
            pass_turn(shared, step);
    }
    return true;
}

static gs_status carry_items(void *context, size_t index, gs_error *err)
{
    (void)err;
    progress *shared = context;
    void *worker = (char *)shared->pipeline->workers + index * shared->pipeline->worker_size;
    while (carry_item(shared, worker))
        continue;
    return GS_OK;
}

gs_status gs_parallel_pipeline_run(const gs_parallel_pipeline *pipeline, gs_error *err)
{
    progress shared = {.pipeline = pipeline,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .end = SIZE_MAX,
                       .turns = gs_alloc(pipeline->stage_count + 1, sizeof(size_t)),
                       .err = err};
    gs_parallel_for(pipeline->worker_count, pipeline->worker_count, carry_items, &shared, err);
    pthread_cond_destroy(&shared.changed);
    pthread_mutex_destroy(&shared.lock);
    free(shared.turns);
    return shared.status;
}
