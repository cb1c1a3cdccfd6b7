#include "core/thread.h"

#include "core/memory.h"

#include <string.h>

gs_status gs_thread_start(gs_thread *thread, void *run(void *context), void *context, gs_error *err)
{
    int error = pthread_create(&thread->id, NULL, run, context);
    thread->is_started = error == 0;
    return error ? gs_fail(err, GS_FAILED, "cannot start a thread: %s", strerror(error)) : GS_OK;
}

void gs_thread_join(gs_thread *thread)
{
    if (thread->is_started)
        pthread_join(thread->id, NULL);
    thread->is_started = false;
}

struct gs_periodic {
    gs_periodic_step *step;
    void *context;
    int64_t first_wait_ms;
    gs_queue *stop; /* an item here ends the thread */
    gs_thread thread;
};

static void *repeat(void *context)
{
    const gs_periodic *periodic = context;
    int64_t wait_ms =
        periodic->first_wait_ms > 0 ? periodic->first_wait_ms : periodic->step(periodic->context);
    for (void *item; !gs_queue_pop(periodic->stop, &item, wait_ms);)
        wait_ms = periodic->step(periodic->context);
    return NULL;
}

gs_status gs_periodic_start(gs_periodic_step *step, void *context, int64_t first_wait_ms,
                            gs_periodic **out, gs_error *err)
{
    gs_periodic *periodic =
        gs_new(gs_periodic, step, context, first_wait_ms, .stop = gs_queue_new(1));
    gs_status status = gs_thread_start(&periodic->thread, repeat, periodic, err);
    return gs_hand_over(status, periodic, gs_periodic_stop, out);
}

void gs_periodic_stop(gs_periodic *periodic)
{
    if (!periodic)
        return;
    gs_queue_push(periodic->stop, NULL, 0);
    gs_thread_join(&periodic->thread);
    gs_queue_free(periodic->stop);
    free(periodic);
}
