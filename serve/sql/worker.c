#include "serve/sql/worker.h"

#include "core/log.h"
#include "core/thread.h"
#include "pipeline/config/server.h"
#include "serve/postgres/answer.h"
#include "serve/sql/channel.h"
#include "serve/sql/job.h"
#include "serve/sql/result.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* A query that cannot be interrupted must not outlive a server that was killed. */
static void *end_with_server(void *socket)
{
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){*(int *)socket, POLLRDHUP, 0}, 1, -1));
    raise(SIGKILL);
    return NULL;
}

static void answer_whole(const json_t *job, gs_session *session, const gs_settings *settings,
                         const gs_strings *grant, int socket)
{
    gs_batch rows;
    gs_buffer text = {0};
    gs_error err;
    gs_status status =
        gs_sql_result_rows(session, settings, gs_json_text(job, "sql"), grant, NULL, &rows, &err);
    if (status == GS_OK)
        status = gs_sql_result_format_named(gs_json_text(job, "format"))->write(&rows, &text, &err);
    gs_batch_free(&rows);
    gs_channel_send_last(socket, status, gs_buffer_bytes(&text), &err);
    gs_buffer_free(&text);
}

static void answer(gs_bytes message, gs_session *session, gs_pg_catalog *catalog,
                   const gs_settings *settings, int socket)
{
    json_t *job = gs_json_parse(message);
    gs_strings names;
    const gs_strings *grant = gs_sql_job_grant(job, &names);
    if (strcmp(gs_json_text(job, "format"), GS_PG_JOB_FORMAT) == 0)
        gs_pg_job_answer(job, session, catalog,
                         &(gs_query_limits){settings->server->query_time_ms, .grant = grant},
                         socket);
    else
        answer_whole(job, session, settings, grant, socket);
    gs_strings_free(&names);
    json_decref(job);
}

static gs_status answer_all(const gs_table_context *table_context, int socket, gs_error *err)
{
    gs_thread watcher;
    if (gs_thread_start(&watcher, end_with_server, &socket, err) != GS_OK)
        return GS_FAILED;
    gs_session *session = gs_sql_server_session(table_context);
    gs_pg_catalog *catalog = gs_pg_catalog_new(session);
    gs_buffer message = {0};
    while (gs_channel_receive(socket, &(gs_channel_head){0}, &message))
        answer(gs_buffer_bytes(&message), session, catalog, table_context->settings, socket);
    gs_thread_join(&watcher);
    gs_buffer_free(&message);
    gs_pg_catalog_free(catalog);
    gs_session_free(session);
    return GS_OK;
}

/* Not every library marks its own to be closed on exec, and glibc 2.28 has no closefrom(). */
static void close_servers_files(void)
{
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        abort();
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(open_files))
            close(file);
    }
    closedir(open_files);
}

gs_status gs_sql_worker_serve(const char *config, int socket, gs_error *err)
{
    close_servers_files();
    /* The log is the server's, in the server's format. What matters goes there as a failure. */
    gs_log_set_handler(NULL);
    gs_settings *settings;
    gs_status status = gs_settings_load(config, &settings, err);
    gs_table_context table_context = {.settings = settings};
    if (status == GS_OK && settings->table.location)
        status = gs_fs_open(settings->table.location, &settings->table.fs, &table_context.fs, err);
    if (gs_channel_send_last(socket, status, (gs_bytes){0}, err) && status == GS_OK)
        status = answer_all(&table_context, socket, err);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    return status;
}
