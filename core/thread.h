/* Threads: those that run one function, and periodic ones that repeat a step until stopped. */
#pragma once
#include "core/queue.h"
#include "core/status.h"

#include <pthread.h>

/* Zeroed, it is a thread that has not been started. */
typedef struct {
    pthread_t id;
    bool is_started;
} gs_thread;

gs_status gs_thread_start(gs_thread *thread, void *run(void *context), void *context,
                          gs_error *err);

/* Waits for the thread to end. Does nothing if it was never started, or has been joined. */
void gs_thread_join(gs_thread *thread);

typedef struct gs_periodic gs_periodic;

/* Returns how many milliseconds to wait before the next step, or GS_FOREVER_MS for no more. */
typedef int64_t gs_periodic_step(void *context);

/* The first step comes after `first_wait_ms`. If that is 0, it runs however soon the thread is
 * stopped. `out` is NULL on failure. */
gs_status gs_periodic_start(gs_periodic_step *step, void *context, int64_t first_wait_ms,
                            gs_periodic **out, gs_error *err);

/* Cuts a wait short, lets a running step finish, and frees `periodic`, which may be NULL. */
void gs_periodic_stop(gs_periodic *periodic);
