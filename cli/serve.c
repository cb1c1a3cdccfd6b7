#include "cli/command.h"
#include "cli/stopping.h"
#include "core/backoff.h"
#include "core/clock.h"
#include "core/log.h"
#include "serve/server.h"
#include "serve/sql/worker.h"

#include <unistd.h>

enum {
    RETRY_TIMEOUT_MS = 5000, /* a request that meets an outage is answered, not held for good */
    POLL_MS = 500,
};

/* A server keeps the table's location, so if that is left to the metastore, it must wait to learn
 * it. */
static gs_status await_table(gs_settings *settings, const atomic_bool *stop, gs_error *err)
{
    const gs_table_settings *table = &settings->table;
    if (!table->location || *table->location)
        return GS_OK;
    gs_log(GS_LOG_INFO, "waiting for \"geosluice run\" to make the table %s", table->name.text);
    gs_status status = GS_OK;
    while (!*table->location && !*stop && (status == GS_OK || status == GS_UNAVAILABLE)) {
        gs_sleep_ms(POLL_MS);
        status = gs_settings_find_table(settings, err);
    }
    return *stop ? GS_OK : status;
}

static gs_status serve(const gs_arguments *arguments, gs_error *err)
{
    if (gs_arguments_text(arguments, "sql-worker")) {
        gs_backoff_set_timeout_ms(RETRY_TIMEOUT_MS);
        return gs_sql_worker_serve(arguments->operands.items[0], STDIN_FILENO, err);
    }
    /* This sets an endless retry timeout, so it comes before the shorter one is set. */
    const atomic_bool *stop = gs_stop_on_signal();
    gs_backoff_set_timeout_ms(RETRY_TIMEOUT_MS);
    gs_server *server = NULL;
    gs_settings *settings;
    gs_status status = gs_settings_load(arguments->operands.items[0], &settings, err);
    if (status == GS_OK)
        status = await_table(settings, stop, err);
    if (status == GS_OK && !*stop)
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
