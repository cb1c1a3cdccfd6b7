/* Retrying with exponential backoff until an outage ends:
 *
 *     gs_backoff backoff = {0};
 *     do
 *         status = try_once(err);
 *     while (gs_backoff_retry(&backoff, status, err));
 *
 * The process keeps a list of these waits, so that operators can see what it is waiting for. */
#pragma once
#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int attempts;
    int64_t since_ms, logged_ms;
    uint64_t wait_id; /* in the list of waits, or 0 */
} gs_backoff;

/* If `status` is GS_UNAVAILABLE and the retry timeout has not passed, logs the cause now and then,
 * sleeps for longer each time and returns true. Otherwise the wait is over. */
bool gs_backoff_retry(gs_backoff *backoff, gs_status status, const gs_error *err);

/* The whole loop for one call: yields the status of `call`, which is repeated while it waits. */
#define gs_retry(call, err)                                          \
    __extension__({                                                  \
        gs_backoff retry_backoff = {0};                              \
        gs_status retry_status;                                      \
        do                                                           \
            retry_status = (call);                                   \
        while (gs_backoff_retry(&retry_backoff, retry_status, err)); \
        retry_status;                                                \
    })

/* Ends the wait and zeroes `backoff`, for a loop that does not pass its success to
 * gs_backoff_retry. */
void gs_backoff_end(gs_backoff *backoff);

/* The retry timeout: how long any one outage is waited out, for the whole process. It starts at ten
 * seconds, which suits a command that a person waits for. Safe in a signal handler. */
void gs_backoff_set_timeout_ms(int64_t retry_timeout_ms);

/* Shortens that for the calling thread, as one that answers a request must; INT64_MAX undoes it. */
void gs_backoff_limit_thread_ms(int64_t limit_ms);

/* Says whether the calling thread does upkeep. Such a thread never waits for disk space, because
 * it is the one that would free some. */
void gs_backoff_set_frees_space(bool frees_space);
bool gs_backoff_frees_space(void);

typedef struct {
    int64_t duration_ms; /* 0 if no thread is waiting */
    gs_error cause;      /* of its latest attempt */
} gs_backoff_wait;

/* The longest wait in progress on any thread, for that kind of outage or for any. */
gs_backoff_wait gs_backoff_longest_for(gs_outage outage);
gs_backoff_wait gs_backoff_longest(void);

/* As in metrics and the API: "safe_mode". */
const char *gs_outage_name(gs_outage outage);
