#include "core/log.h"
#include "core/queue.h"
#include "sink/upkeep/round.h"

#include <pthread.h>

enum {
    LONG_BACKLOG_RECORDS = 100 * 1000,
    MOST_ROUNDS_PUT_OFF = 10,
};

struct gs_upkeep_thread {
    const gs_settings *settings;
    gs_maintainer *maintain;
    const atomic_bool *stop;
    const _Atomic int64_t *backlog;
    gs_queue *dismissal;
    pthread_t thread;
};

static _Atomic uint64_t failed_rounds;

uint64_t gs_upkeep_failed_rounds(void)
{
    return failed_rounds;
}

/* Fails if the round left work undone. */
static gs_status make_round(const gs_upkeep_thread *upkeep_thread, gs_error *err)
{
    gs_upkeep_round round = {.options = upkeep_thread->settings->upkeep->options,
                             .takes_turns = true};
    round.options.stop = upkeep_thread->stop;
    gs_status status = upkeep_thread->maintain(upkeep_thread->settings, &round, err);
    if (status == GS_NOT_FOUND || *upkeep_thread->stop)
        return GS_OK;
    if (status == GS_OK && round.report.no_room.files > 0)
        return gs_fail(err, GS_FAILED, "skipped a merge that has no room: %s",
                       round.report.no_room_cause.message);
    return status;
}

static bool is_source_behind(const gs_upkeep_thread *upkeep_thread)
{
    int64_t records = upkeep_thread->backlog ? *upkeep_thread->backlog : 0;
    return records < 0 || records > LONG_BACKLOG_RECORDS;
}

static void *take_care(void *context)
{
    const gs_upkeep_thread *upkeep_thread = context;
    const gs_upkeep_settings *upkeep = upkeep_thread->settings->upkeep;
    gs_error err, logged = {0};
    void *signal;
    int rounds_put_off = MOST_ROUNDS_PUT_OFF;
    do {
        /* Compaction would take the processors that catching up needs. */
        if (is_source_behind(upkeep_thread) && rounds_put_off++ < MOST_ROUNDS_PUT_OFF)
            continue;
        rounds_put_off = 0;
        if (make_round(upkeep_thread, &err) == GS_OK)
            continue;
        failed_rounds++;
        if (strcmp(err.message, logged.message) != 0)
            gs_log(GS_LOG_WARNING, "upkeep: %s", err.message);
        logged = err;
    } while (!gs_queue_pop(upkeep_thread->dismissal, &signal, upkeep->interval_ms));
    return NULL;
}

gs_status gs_upkeep_thread_start(const gs_settings *settings, gs_maintainer *maintain,
                                 const atomic_bool *stop, const _Atomic int64_t *backlog,
                                 gs_upkeep_thread **out, gs_error *err)
{
    *out = NULL;
    if (!settings->upkeep->is_enabled)
        return GS_OK;
    gs_upkeep_thread *upkeep_thread = gs_alloc(1, sizeof *upkeep_thread);
    *upkeep_thread =
        (gs_upkeep_thread){settings, maintain, stop, backlog, .dismissal = gs_queue_new(1)};
    if (pthread_create(&upkeep_thread->thread, NULL, take_care, upkeep_thread) == 0) {
        *out = upkeep_thread;
        return GS_OK;
    }
    gs_queue_free(upkeep_thread->dismissal);
    free(upkeep_thread);
    return gs_fail(err, GS_FAILED, "cannot start a thread");
}

void gs_upkeep_thread_close(gs_upkeep_thread *upkeep_thread)
{
    if (!upkeep_thread)
        return;
    gs_queue_push(upkeep_thread->dismissal, NULL, 0);
    pthread_join(upkeep_thread->thread, NULL);
    gs_queue_free(upkeep_thread->dismissal);
    free(upkeep_thread);
}
