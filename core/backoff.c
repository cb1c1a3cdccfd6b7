#include "core/backoff.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/memory.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    FIRST_WAIT_MS = 20,
    LONGEST_WAIT_MS = 2000,
    LOG_EVERY_MS = 30000,
    /* Longer than one attempt takes to time out. A wait that is silent for longer was abandoned. */
    ABANDONED_AFTER_MS = 150 * 1000,
};

static _Atomic int64_t current_timeout_ms = 10000;
static _Thread_local int64_t thread_limit_ms = INT64_MAX;
static _Thread_local bool thread_frees_space;

void gs_backoff_set_timeout_ms(int64_t retry_timeout_ms)
{
    current_timeout_ms = retry_timeout_ms;
}

void gs_backoff_limit_thread_ms(int64_t limit_ms)
{
    thread_limit_ms = limit_ms;
}

void gs_backoff_set_frees_space(bool frees_space)
{
    thread_frees_space = frees_space;
}

bool gs_backoff_frees_space(void)
{
    return thread_frees_space;
}

/* ---- The list of waits ---- */

typedef struct {
    uint64_t id;
    int64_t since_ms, tried_ms;
    gs_error cause;
} listed_wait;

static pthread_mutex_t waits_lock = PTHREAD_MUTEX_INITIALIZER;
static GS_LIST(listed_wait) waits;
static uint64_t last_wait_id;

/* Removes that wait, and any that was abandoned. The caller holds the lock. */
static void unlist(uint64_t id, int64_t now_ms)
{
    for (size_t i = waits.count; i-- > 0;)
        if (waits.items[i].id == id || now_ms - waits.items[i].tried_ms > ABANDONED_AFTER_MS)
            waits.items[i] = waits.items[--waits.count];
}

static void list_wait(gs_backoff *backoff, int64_t now_ms, const gs_error *cause)
{
    pthread_mutex_lock(&waits_lock);
    unlist(backoff->wait_id, now_ms);
    backoff->wait_id = ++last_wait_id;
    *gs_list_add(&waits) = (listed_wait){backoff->wait_id, backoff->since_ms, now_ms, *cause};
    pthread_mutex_unlock(&waits_lock);
}

static void unlist_wait(gs_backoff *backoff)
{
    if (backoff->wait_id == 0)
        return;
    pthread_mutex_lock(&waits_lock);
    unlist(backoff->wait_id, gs_monotonic_ms());
    pthread_mutex_unlock(&waits_lock);
    backoff->wait_id = 0;
}

/* `outage` is NULL for any. */
static gs_backoff_wait longest_wait(const gs_outage *outage)
{
    gs_backoff_wait longest = {0};
    pthread_mutex_lock(&waits_lock);
    int64_t now_ms = gs_monotonic_ms();
    unlist(0, now_ms);
    for (size_t i = 0; i < waits.count; i++) {
        const listed_wait *wait = &waits.items[i];
        if ((!outage || wait->cause.outage == *outage) &&
            now_ms - wait->since_ms > longest.duration_ms)
            longest = (gs_backoff_wait){now_ms - wait->since_ms, wait->cause};
    }
    pthread_mutex_unlock(&waits_lock);
    return longest;
}

gs_backoff_wait gs_backoff_longest_for(gs_outage outage)
{
    return longest_wait(&outage);
}

gs_backoff_wait gs_backoff_longest(void)
{
    return longest_wait(NULL);
}

const char *gs_outage_name(gs_outage outage)
{
    static const char *const names[GS_OUTAGES] = {
        [GS_OUTAGE_OTHER] = "other",         [GS_OUTAGE_STORAGE] = "storage",
        [GS_OUTAGE_SAFE_MODE] = "safe_mode", [GS_OUTAGE_NO_SPACE] = "no_space",
        [GS_OUTAGE_METASTORE] = "metastore", [GS_OUTAGE_KAFKA] = "kafka",
        [GS_OUTAGE_REGISTRY] = "registry",
    };
    return names[outage];
}

/* ---- Waiting ---- */

static bool back_off(gs_backoff *backoff, const gs_error *err)
{
    int64_t now_ms = gs_monotonic_ms();
    if (backoff->attempts++ == 0)
        backoff->since_ms = now_ms;
    int64_t waited_ms = now_ms - backoff->since_ms;
    if (waited_ms >= current_timeout_ms || waited_ms >= thread_limit_ms)
        return false;

    /* A single miss, as at a failover, is not worth a line. */
    if (backoff->attempts == 2 ||
        (backoff->attempts > 2 && now_ms - backoff->logged_ms > LOG_EVERY_MS)) {
        backoff->logged_ms = now_ms;
        gs_log(GS_LOG_WARNING, "waiting, and losing nothing: %s", err->message);
    }
    list_wait(backoff, now_ms, err);
    gs_sleep_ms(GS_MIN(FIRST_WAIT_MS + waited_ms / 2, LONGEST_WAIT_MS));
    return true;
}

bool gs_backoff_retry(gs_backoff *backoff, gs_status status, const gs_error *err)
{
    bool may_wait =
        status == GS_UNAVAILABLE && !(thread_frees_space && gs_is_out_of_space(status, err));
    if (may_wait && back_off(backoff, err))
        return true;
    unlist_wait(backoff);
    return false;
}

void gs_backoff_end(gs_backoff *backoff)
{
    unlist_wait(backoff);
    *backoff = (gs_backoff){0};
}
