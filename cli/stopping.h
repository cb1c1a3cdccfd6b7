/* Stopping cleanly on SIGTERM or SIGINT. */
#pragma once
#include <stdatomic.h>

/* For a command that runs long. Until SIGTERM or SIGINT, it waits out any outage; then the flag is
 * set, and it waits only briefly. The same signal again ends the process. */
const atomic_bool *gs_stop_on_signal(void);

/* As if the signal had come. */
void gs_stop_now(void);

/* Returns once that flag is set. */
void gs_wait_for_stop(void);
