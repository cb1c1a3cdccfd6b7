#include "core/thread.h"
#include "core/log.h"
#include "sink/upkeep/round.h"

enum {
    LONG_BACKLOG_RECORDS = 100 * 1000,
    MOST_ROUNDS_PUT_OFF = 10,
};

struct gs_upkeep_thread {
    const gs_settings *settings;
    gs_maintainer *maintain;
    const atomic_bool *stop;
    const _Atomic int64_t *backlog;
    int rounds_put_off;
    gs_error logged;
    gs_periodic *thread;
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

static int64_t make_round_if_idle(void *context)
{
    gs_upkeep_thread *upkeep = context;
    int64_t interval_ms = upkeep->settings->upkeep->interval_ms;
    /* Compaction would take the processors that catching up needs. */
    if (is_source_behind(upkeep) && upkeep->rounds_put_off++ < MOST_ROUNDS_PUT_OFF)
        return interval_ms;
    upkeep->rounds_put_off = 0;
    gs_error err;
    if (make_round(upkeep, &err) != GS_OK) {
        failed_rounds++;
        if (strcmp(err.message, upkeep->logged.message) != 0)
            gs_log(GS_LOG_WARNING, "upkeep: %s", err.message);
        upkeep->logged = err;
    }
    return interval_ms;
}

gs_status gs_upkeep_thread_start(const gs_settings *settings, gs_maintainer *maintain,
                                 const atomic_bool *stop, const _Atomic int64_t *backlog,
                                 gs_upkeep_thread **out, gs_error *err)
{
    *out = NULL;
    if (!settings->upkeep->is_enabled)
        return GS_OK;
    gs_upkeep_thread *upkeep_thread = gs_alloc(1, sizeof *upkeep_thread);
    *upkeep_thread = (gs_upkeep_thread){settings, maintain, stop, backlog,
                                        .rounds_put_off = MOST_ROUNDS_PUT_OFF};
    gs_status status =
        gs_periodic_start(make_round_if_idle, upkeep_thread, 0, &upkeep_thread->thread, err);
    if (status == GS_OK)
        *out = upkeep_thread;
    else
        free(upkeep_thread);
    return status;
}

void gs_upkeep_thread_close(gs_upkeep_thread *upkeep_thread)
{
    if (!upkeep_thread)
        return;
    gs_periodic_stop(upkeep_thread->thread);
    free(upkeep_thread);
}
