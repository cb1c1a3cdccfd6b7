#include "ingest/reject_watch.h"

#include "core/clock.h"
#include "core/log.h"

#include <inttypes.h>

enum {
    ALARMING_REJECTS = 100,
    REMIND_EVERY_MS = 60000
};

static void raise_alarm(gs_reject_watch *watch)
{
    gs_log(GS_LOG_ERROR,
           "EVERY RECORD IS BEING REJECTED (%" PRIu64
           " in a row), such as %s. Check source.format and fields",
           watch->unbroken_rejects, watch->last.message);
    watch->next_alarm_ms = gs_monotonic_ms() + REMIND_EVERY_MS;
}

void gs_reject_watch_see(gs_reject_watch *watch, const gs_decoded_batch *decoded)
{
    uint64_t events = gs_decoded_batch_events(decoded), rejects = decoded->rejects.rows;
    watch->events += events;
    watch->rejects += rejects;
    watch->skipped += (uint64_t)gs_skip_counts_total(decoded->skipped);
    watch->unbroken_rejects = events > 0 ? 0 : watch->unbroken_rejects + rejects;
    if (rejects == 0)
        return;

    int64_t now_ms = gs_monotonic_ms();
    gs_rejects_describe(&decoded->rejects, 0, &watch->last);
    if (watch->unbroken_rejects >= ALARMING_REJECTS && now_ms >= watch->next_alarm_ms) {
        raise_alarm(watch);
    } else if (now_ms >= watch->next_example_ms) {
        gs_log(GS_LOG_WARNING, "rejected %s (%" PRIu64 " so far; \"geosluice rejects\" lists them)",
               watch->last.message, watch->rejects);
        watch->next_example_ms = now_ms + REMIND_EVERY_MS;
    }
}

void gs_reject_watch_finish(gs_reject_watch *watch)
{
    if (watch->events == 0 && watch->rejects > 0 && !watch->next_alarm_ms)
        raise_alarm(watch);
}
