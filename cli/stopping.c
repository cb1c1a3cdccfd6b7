#include "cli/stopping.h"

#include "core/backoff.h"
#include "core/clock.h"

#include <signal.h>
#include <stddef.h>

enum {
    RETRY_TIMEOUT_WHEN_STOPPING_MS = 5000
};

static atomic_bool stop;

void gs_stop_now(void)
{
    stop = true;
    gs_backoff_set_timeout_ms(RETRY_TIMEOUT_WHEN_STOPPING_MS);
}

static void on_signal(int number)
{
    (void)number;
    gs_stop_now();
}

const atomic_bool *gs_stop_on_signal(void)
{
    gs_backoff_set_timeout_ms(INT64_MAX);
    struct sigaction once = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGINT, &once, NULL);
    /* A closed connection, or a closed log, is no reason to die. */
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    return &stop;
}

void gs_wait_for_stop(void)
{
    while (!stop)
        gs_sleep_ms(100);
}
