/* Work that runs on a thread of its own, such as writing one file while the caller fills the next.
 * One piece of work runs at a time. */
#pragma once
#include "core/thread.h"

typedef gs_status gs_background_work(void *context, gs_error *err);

/* Idle when zeroed. It must not move or be freed before the last work has been waited for. */
typedef struct {
    gs_thread thread;
    gs_background_work *work;
    void *context;
    bool frees_space; /* as the caller does (core/backoff.h) */
    gs_status status;
    gs_error failure;
} gs_background;

/* Call it only after gs_background_wait has succeeded, or on a new `background`. If no thread can
 * be started, the caller's does the work. */
void gs_background_start(gs_background *background, gs_background_work *work, void *context);

/* Waits for the work, if there is any, and returns its outcome, however often it is asked. */
gs_status gs_background_wait(gs_background *background, gs_error *err);
