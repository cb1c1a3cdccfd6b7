#include "serve/rate_limit.h"

#include "core/clock.h"

#include <pthread.h>
#include <string.h>
#include <xxhash.h>

enum {
    BURST_SECONDS = 5,
    SHARED_SLOTS = 1024,
};

struct gs_rate_limit {
    const gs_server_settings *settings;
    pthread_mutex_t lock;
    double *free_at_ms; /* a leaky bucket for each slot, as the time at which it will be empty */
};

gs_rate_limit *gs_rate_limit_new(const gs_server_settings *settings)
{
    gs_rate_limit *limit = gs_new(gs_rate_limit, settings, PTHREAD_MUTEX_INITIALIZER,
                                  gs_alloc(settings->token_count + SHARED_SLOTS, sizeof(double)));
    return limit;
}

void gs_rate_limit_free(gs_rate_limit *limit)
{
    if (limit)
        free(limit->free_at_ms);
    free(limit);
}

size_t gs_rate_limit_slot(const gs_rate_limit *limit, const char *caller)
{
    return limit->settings->token_count + XXH3_64bits(caller, strlen(caller)) % SHARED_SLOTS;
}

bool gs_rate_limit_take(gs_rate_limit *limit, size_t slot)
{
    double now_ms = (double)gs_monotonic_ms();
    pthread_mutex_lock(&limit->lock);
    double free_at_ms =
        GS_MAX(limit->free_at_ms[slot], now_ms) + 1000.0 / limit->settings->requests_per_second;
    bool is_within = free_at_ms <= now_ms + BURST_SECONDS * 1000;
    if (is_within)
        limit->free_at_ms[slot] = free_at_ms;
    pthread_mutex_unlock(&limit->lock);
    return is_within;
}
