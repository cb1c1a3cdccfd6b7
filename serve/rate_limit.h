/* server.limits.requests_per_second, for each caller. The config's tokens have a slot each, under
 * their own numbers, so that nobody else can use up theirs; the rest share slots by hash. */
#pragma once
#include "pipeline/config/server.h"

typedef struct gs_rate_limit gs_rate_limit;

/* Borrows `settings`. */
gs_rate_limit *gs_rate_limit_new(const gs_server_settings *settings);
void gs_rate_limit_free(gs_rate_limit *limit);

/* For a caller with none of the config's tokens, by its address or name. */
size_t gs_rate_limit_slot(const gs_rate_limit *limit, const char *caller);

/* Counts a request, unless it would be one too many. Safe on any thread. */
bool gs_rate_limit_take(gs_rate_limit *limit, size_t slot);
