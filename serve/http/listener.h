/* The HTTP listener: it accepts connections, routes each request to its handler, and replies. */
#pragma once
#include "serve/http/auth.h"

typedef struct gs_listener gs_listener;

/* Binds the address, so that a port in use is found before anything slow is done. Borrows
 * `settings`. Close `out` whatever the result. */
gs_status gs_listener_open(const gs_server_settings *settings, const char *address,
                           gs_listener **out, gs_error *err);

/* Begins to answer, and logs the URL. Borrows `mounts`. */
gs_status gs_listener_start(gs_listener *listener, const gs_mounts *mounts, gs_error *err);

/* Waits for the handlers that are running. */
void gs_listener_close(gs_listener *listener);

/* Replies so far whose status code starts with `digit`. */
uint64_t gs_listener_replies(const gs_listener *listener, unsigned digit);
