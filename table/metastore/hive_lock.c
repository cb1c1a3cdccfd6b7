/* A lock is held for two calls, so it needs no heartbeat. But the Metastore leaves a dead worker's
 * for five minutes, or for ever, and so those who wait remove it. */
#include "core/backoff.h"
#include "core/clock.h"
#include "core/log.h"
#include "core/random.h"
#include "core/text.h"
#include "table/metastore/hive.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define AGENT_PREFIX "geosluice-"

enum {
    ABANDONED_AFTER_MS = 4000,
    LONG_WAIT_MS = 2 * ABANDONED_AFTER_MS,
    LONGEST_PAUSE_MS = 200,

    EXCLUSIVE = 3,
    OF_A_TABLE = 2,
    ACQUIRED = 1,

    ANSWER_ID = 1,
    ANSWER_STATE = 2,
    SHOWN_ID = 1,
    SHOWN_USER = 10,
    SHOWN_HOST = 11,
    SHOWN_AGENT = 13,
};

static const gs_hive_method LOCK = {.name = "lock"}, SHOW = {.name = "show_locks"},
                            CHECK = {"check_lock", {GS_FAILED, GS_FAILED, GS_NOT_FOUND}},
                            UNLOCK = {"unlock", {GS_NOT_FOUND}};

gs_hive_lock gs_hive_lock_new(void)
{
    gs_hive_lock lock = {0};
    snprintf(lock.agent, sizeof lock.agent, AGENT_PREFIX "%s", gs_uuid_new().text);
    return lock;
}

static gs_thrift *about_lock(int64_t id)
{
    gs_thrift *request = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_thrift_put_number(request, 1, GS_THRIFT_I64, id);
    return gs_hive_request(request);
}

static gs_thrift *new_request(const gs_metadata_versions *versions, const gs_hive_lock *lock)
{
    gs_thrift *request = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_thrift *part =
        gs_thrift_append(gs_thrift_put(request, 1, gs_thrift_new_list(GS_THRIFT_STRUCT)));
    gs_thrift_put_number(part, 1, GS_THRIFT_I32, EXCLUSIVE);
    gs_thrift_put_number(part, 2, GS_THRIFT_I32, OF_A_TABLE);
    gs_hive_put_name(part, versions->name.text, 3, 4);

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    gs_thrift_put_text(request, 3, gs_hive_user(versions->name.metastore->hive));
    gs_thrift_put_text(request, 4, host);
    gs_thrift_put_text(request, 5, lock->agent);
    return gs_hive_request(request);
}

static gs_status unlock(const gs_metadata_versions *versions, int64_t id, gs_error *err)
{
    gs_status status = gs_hive_call(versions, &UNLOCK, about_lock(id), NULL, err);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

/* Joins the queue, or asks how far we have come in it. */
static gs_status ask(const gs_metadata_versions *versions, gs_hive_lock *lock, bool *is_ours,
                     gs_error *err)
{
    gs_thrift *answer = NULL;
    gs_status status = lock->id ? gs_hive_call(versions, &CHECK, about_lock(lock->id), &answer, err)
                                : GS_NOT_FOUND;
    if (status == GS_NOT_FOUND) {
        lock->id = 0;
        lock->asked_ms = gs_monotonic_ms();
        status = gs_hive_call(versions, &LOCK, new_request(versions, lock), &answer, err);
    }
    if (status == GS_OK)
        lock->id = gs_thrift_number(answer, ANSWER_ID);
    *is_ours = gs_thrift_number(answer, ANSWER_STATE) == ACQUIRED;
    gs_thrift_free(answer);
    return status;
}

static gs_status show_queue(const gs_metadata_versions *versions, gs_thrift **out, gs_error *err)
{
    gs_thrift *request = gs_thrift_new(GS_THRIFT_STRUCT), *answer;
    gs_hive_put_name(request, versions->name.text, 1, 2);
    gs_status status = gs_hive_call(versions, &SHOW, gs_hive_request(request), &answer, err);
    *out = gs_thrift_take(answer, 1);
    gs_thrift_free(answer);
    return status;
}

static const gs_thrift *first_in(const gs_thrift *queue)
{
    const gs_thrift *first = NULL;
    for (size_t i = 0; queue && i < queue->items.count; i++)
        if (!first ||
            gs_thrift_number(queue->items.items[i], SHOWN_ID) < gs_thrift_number(first, SHOWN_ID))
            first = queue->items.items[i];
    return first;
}

/* Its owner may only be frozen, so this is safe only where the server would refuse a late swap. */
static gs_status remove_abandoned(const gs_metadata_versions *versions, const gs_thrift *shown,
                                  gs_error *err)
{
    int64_t id = gs_thrift_number(shown, SHOWN_ID);
    bool is_geosluices = gs_text_starts_with(gs_thrift_text(shown, SHOWN_AGENT), AGENT_PREFIX);
    gs_status status = is_geosluices ? gs_hive_check_compares(versions, err) : GS_BAD_CONFIG;
    if (status == GS_BAD_CONFIG)
        return gs_fail(err, GS_UNAVAILABLE, "%s on %s holds the Metastore's lock %" PRId64 " on %s",
                       gs_thrift_text(shown, SHOWN_USER), gs_thrift_text(shown, SHOWN_HOST), id,
                       versions->name.text);
    if (status != GS_OK)
        return status;
    gs_log(GS_LOG_WARNING, "removing the lock on %s that a worker on %s has abandoned",
           versions->name.text, gs_thrift_text(shown, SHOWN_HOST));
    return unlock(versions, id, err);
}

static gs_status watch_queue(const gs_metadata_versions *versions, gs_hive_lock *lock,
                             gs_error *err)
{
    gs_thrift *queue;
    gs_status status = show_queue(versions, &queue, err);
    const gs_thrift *first = first_in(queue);
    int64_t id = gs_thrift_number(first, SHOWN_ID);
    if (id != lock->ahead_id) {
        lock->ahead_id = id;
        lock->ahead_since_ms = gs_monotonic_ms();
    }
    if (status == GS_OK && first && id != lock->id) {
        /* We asked for that one too, and never heard the answer. */
        if (strcmp(gs_thrift_text(first, SHOWN_AGENT), lock->agent) == 0)
            status = unlock(versions, id, err);
        else if (gs_monotonic_ms() - lock->ahead_since_ms >= ABANDONED_AFTER_MS)
            status = remove_abandoned(versions, first, err);
    }
    gs_thrift_free(queue);
    return status;
}

gs_status gs_hive_lock_acquire(const gs_metadata_versions *versions, gs_hive_lock *lock,
                               gs_error *err)
{
    for (int64_t pause_ms = 10;; pause_ms = GS_MIN(pause_ms * 3 / 2, LONGEST_PAUSE_MS)) {
        bool is_ours;
        gs_status status = ask(versions, lock, &is_ours, err);
        if (status != GS_OK || is_ours)
            return status;
        status = watch_queue(versions, lock, err);
        if (status != GS_OK)
            return status;
        /* A lock on the whole database is in no table's queue. */
        if (gs_monotonic_ms() - lock->asked_ms >= LONG_WAIT_MS)
            return gs_fail(err, GS_UNAVAILABLE, "others hold the Metastore's lock on %s",
                           versions->name.text);
        gs_sleep_ms(pause_ms);
    }
}

bool gs_hive_lock_is_fresh(const gs_hive_lock *lock)
{
    return gs_monotonic_ms() - lock->asked_ms < ABANDONED_AFTER_MS / 2;
}

void gs_hive_lock_release(const gs_metadata_versions *versions, gs_hive_lock *lock)
{
    gs_error err;
    gs_backoff backoff = {0};
    gs_status status = GS_OK;
    while (lock->id && gs_backoff_retry(&backoff, status = unlock(versions, lock->id, &err), &err))
        continue;
    if (status != GS_OK)
        gs_log(GS_LOG_WARNING, "a lock on %s is left behind: %s", versions->name.text, err.message);
    lock->id = 0;
}
