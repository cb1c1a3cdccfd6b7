#include "sink/upkeep/thread.h"

#include "core/backoff.h"
#include "core/log.h"
#include "core/thread.h"

enum {
    MAX_ROUNDS_PUT_OFF = 10,
};

struct gs_upkeep_thread {
    gs_upkeep_thread_options options;
    int rounds_put_off;
    gs_error logged;
    gs_periodic *periodic;
};

static _Atomic uint64_t failed_rounds;

uint64_t gs_upkeep_failed_rounds(void)
{
    return failed_rounds;
}

/* Fails if the round left work undone. */
static gs_status run_round(const gs_upkeep_thread_options *options, gs_error *err)
{
    gs_upkeep_round round = {.options = *options->upkeep, .takes_turns = true};
    round.options.stop = options->stop;
    round.options.threads = 1; /* the other processors are for ingestion */
    gs_backoff_set_frees_space(true);
    gs_status status = options->maintain(options->context, &round, err);
    if (status == GS_NOT_FOUND || *options->stop)
        return GS_OK;
    if (status == GS_OK && round.report.no_room.files > 0)
        return gs_fail(err, GS_FAILED, "skipped a merge that has no room: %s",
                       round.report.no_room_cause.message);
    return status;
}

static int64_t run_round_unless_behind(void *context)
{
    gs_upkeep_thread *thread = context;
    int64_t interval_ms = thread->options.upkeep->interval_ms;
    const atomic_bool *is_behind = thread->options.is_behind;
    /* Compaction would take the processors that catching up needs. */
    if (is_behind && *is_behind && thread->rounds_put_off++ < MAX_ROUNDS_PUT_OFF)
        return interval_ms;
    thread->rounds_put_off = 0;
    gs_error err;
    if (run_round(&thread->options, &err) != GS_OK) {
        failed_rounds++;
        if (strcmp(err.message, thread->logged.message) != 0)
            gs_log(GS_LOG_WARNING, "upkeep: %s", err.message);
        thread->logged = err;
    }
    return interval_ms;
}

gs_status gs_upkeep_thread_start(gs_upkeep_thread_options options, gs_upkeep_thread **out,
                                 gs_error *err)
{
    *out = NULL;
    if (!options.upkeep->is_enabled)
        return GS_OK;
    gs_upkeep_thread *thread =
        gs_new(gs_upkeep_thread, options, .rounds_put_off = MAX_ROUNDS_PUT_OFF);
    gs_status status =
        gs_periodic_start(run_round_unless_behind, thread, 0, &thread->periodic, err);
    return gs_hand_over(status, thread, free, out);
}

void gs_upkeep_thread_close(gs_upkeep_thread *thread)
{
    if (!thread)
        return;
    gs_periodic_stop(thread->periodic);
    free(thread);
}
