/* The wall clock, the monotonic clock, and sleeping. */
#pragma once
#include <stdint.h>

/* Microseconds since 1970, UTC. */
int64_t gs_now_us(void);

/* For measuring waits: it never steps back. */
int64_t gs_monotonic_ms(void);

void gs_sleep_ms(int64_t duration_ms);
