#include "enrich/reference/reference.h"

#include "core/backoff.h"
#include "core/thread.h"
#include "enrich/reference/log_rows.h"
#include "enrich/reference/push.h"
#include "enrich/reference/view.h"

#include <pthread.h>

enum {
    LOOK_EVERY_MS = 750
};

struct gs_reference {
    gs_reference_options options;
    gs_reference_view view;
    gs_push_intake *intake; /* NULL without a topic */

    gs_periodic *follower;
    gs_backoff backoff; /* the follower's */

    pthread_mutex_t lock; /* guards the fields below, which are all that other threads read */
    gs_reference_snapshot *snapshot;
    int64_t version;
    gs_status failure;
    gs_error cause;
};

static void publish_view(gs_reference *reference)
{
    gs_reference_snapshot *old = reference->snapshot;
    pthread_mutex_lock(&reference->lock);
    reference->snapshot = gs_reference_snapshot_retain(reference->view.snapshot);
    reference->version = reference->view.entry.version;
    pthread_mutex_unlock(&reference->lock);
    gs_reference_snapshot_release(old);
}

static gs_status open_reference(const gs_reference_options *options, bool is_worker,
                                gs_reference **out, gs_error *err)
{
    gs_reference *reference = gs_alloc(1, sizeof *reference);
    reference->options = *options;
    reference->view = gs_reference_view_new(&reference->options);
    pthread_mutex_init(&reference->lock, NULL);

    gs_status status = is_worker ? gs_reference_view_check_files(&reference->view, err) : GS_OK;
    if (status == GS_OK && is_worker && options->topic)
        status = gs_push_intake_open(&reference->view, &reference->intake, err);
    if (status == GS_OK)
        status = gs_reference_catch_up(reference, err);
    if (status == GS_OK)
        gs_reference_view_save(&reference->view);
    return gs_hand_over(status, reference, gs_reference_close, out);
}

gs_status gs_reference_open(const gs_reference_options *options, gs_reference **out, gs_error *err)
{
    return open_reference(options, true, out, err);
}

gs_status gs_reference_open_to_read(const gs_reference_options *options, gs_reference **out,
                                    gs_error *err)
{
    return open_reference(options, false, out, err);
}

void gs_reference_close(gs_reference *reference)
{
    if (!reference)
        return;
    gs_periodic_stop(reference->follower);
    gs_push_intake_close(reference->intake);
    gs_reference_view_save(&reference->view);
    gs_reference_view_free(&reference->view);
    gs_reference_snapshot_release(reference->snapshot);
    pthread_mutex_destroy(&reference->lock);
    free(reference);
}

gs_status gs_reference_catch_up(gs_reference *reference, gs_error *err)
{
    gs_status status =
        gs_retry(reference->intake ? gs_push_intake_catch_up(reference->intake, err)
                                   : gs_reference_view_catch_up(&reference->view, err),
                 err);
    publish_view(reference);
    return status;
}

static void note_failure(gs_reference *reference, gs_status status, const gs_error *cause)
{
    pthread_mutex_lock(&reference->lock);
    reference->failure = status;
    reference->cause = *cause;
    pthread_mutex_unlock(&reference->lock);
}

/* An intake does its own waiting. */
static int64_t wait_ms(const gs_reference *reference)
{
    return reference->intake ? 0 : LOOK_EVERY_MS;
}

static int64_t follow(void *context)
{
    gs_reference *reference = context;
    gs_error err;
    gs_status status = reference->intake ? gs_push_intake_step(reference->intake, &err)
                                         : gs_reference_view_catch_up(&reference->view, &err);
    publish_view(reference);
    if (status == GS_OK) {
        gs_backoff_end(&reference->backoff);
    } else if (!gs_backoff_retry(&reference->backoff, status, &err)) {
        note_failure(reference, status, &err);
        return GS_FOREVER_MS;
    }
    return wait_ms(reference);
}

void gs_reference_follow(gs_reference *reference)
{
    gs_error err;
    if (gs_periodic_start(follow, reference, wait_ms(reference), &reference->follower, &err) !=
        GS_OK)
        note_failure(reference, GS_FAILED, &err);
}

gs_reference_snapshot *gs_reference_current(gs_reference *reference, int64_t *version)
{
    pthread_mutex_lock(&reference->lock);
    gs_reference_snapshot *snapshot = gs_reference_snapshot_retain(reference->snapshot);
    if (version)
        *version = reference->version;
    pthread_mutex_unlock(&reference->lock);
    return snapshot;
}

gs_status gs_reference_check(gs_reference *reference, gs_error *err)
{
    pthread_mutex_lock(&reference->lock);
    gs_status status = reference->failure;
    if (status != GS_OK)
        *err = reference->cause;
    pthread_mutex_unlock(&reference->lock);
    return status;
}

static gs_status read_rejects(gs_reference_log log, const gs_reference_entry *entry, void *context,
                              gs_error *err)
{
    gs_batch *rejects = context;
    size_t rows_before = rejects->rows;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < entry->rejects.count; i++)
        status = gs_reference_log_read_rows(log, entry->rejects.items[i].name.text, rejects, err);
    if (status != GS_OK)
        gs_batch_truncate(rejects, rows_before);
    return status;
}

gs_status gs_reference_rejects(gs_fs *fs, const char *location, gs_batch *rejects, gs_error *err)
{
    return gs_reference_log_read_last((gs_reference_log){fs, location}, &(gs_reference_entry){0},
                                      read_rejects, rejects, err);
}
