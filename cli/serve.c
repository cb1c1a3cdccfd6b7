#include "cli/command.h"
#include "cli/stopping.h"
#include "core/backoff.h"
#include "serve/server.h"
#include "serve/sql/worker.h"

#include <unistd.h>

enum {
    RETRY_TIMEOUT_MS = 5000 /* a request that meets an outage is answered, not held for good */
};

static gs_status serve(const gs_arguments *arguments, gs_error *err)
{
    if (gs_arguments_text(arguments, "sql-worker")) {
        gs_backoff_set_timeout_ms(RETRY_TIMEOUT_MS);
        return gs_sql_worker_serve(arguments->operands.items[0], STDIN_FILENO, err);
    }
    /* This sets an endless retry timeout, so it comes before the shorter one is set. */
    gs_stop_on_signal();
    gs_backoff_set_timeout_ms(RETRY_TIMEOUT_MS);
    gs_server *server = NULL;
    gs_settings *settings;
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status =
            gs_server_start(settings, gs_arguments_text(arguments, "listen"), NULL, &server, err);
    if (status == GS_OK)
        gs_wait_for_stop();
    gs_server_stop(server);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_serve_command = {
    .name = "serve",
    .operands = "CONFIG",
    .summary = "Serve the dashboard, the HTTP API and the catalog",
    .example = "geosluice serve pipeline.yaml --listen 127.0.0.1:8470",
    .options =
        (const gs_option[]){
            {"listen", "HOST:PORT", "default 127.0.0.1:8470; port 0 takes any that is free", 0},
            {"sql-worker", NULL, "how a server starts the processes that run SQL for it", 0},
            {0},
        },
    .run = serve,
};
