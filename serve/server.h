/* The HTTP API, the dashboard and PostgreSQL's protocol, on threads of their own. */
#pragma once
#include "pipeline/run.h"

typedef struct gs_server gs_server;

/* Logs the URL once it answers. `address` is HOST:PORT, or NULL for the config's; port 0 is any
 * that is free. Borrows `settings`, and `run` unless it is NULL. Stop `out` whatever the result. */
gs_status gs_server_start(const gs_settings *settings, const char *address, gs_run *run,
                          gs_server **out, gs_error *err);
void gs_server_stop(gs_server *server);
