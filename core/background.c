#include "core/background.h"

#include "core/backoff.h"

#include <assert.h>

static void *do_work(void *context)
{
    gs_background *background = context;
    gs_backoff_set_frees_space(background->frees_space);
    background->status = background->work(background->context, &background->failure);
    return NULL;
}

void gs_background_start(gs_background *background, gs_background_work *work, void *context)
{
    assert(!background->thread.is_started && background->status == GS_OK);
    background->work = work;
    background->context = context;
    background->frees_space = gs_backoff_frees_space();
    if (gs_thread_start(&background->thread, do_work, background, &(gs_error){0}) != GS_OK)
        do_work(background);
}

gs_status gs_background_wait(gs_background *background, gs_error *err)
{
    gs_thread_join(&background->thread);
    if (background->status != GS_OK)
        *err = background->failure;
    return background->status;
}
