#include "serve/sql/worker.h"

#include "core/log.h"
#include "core/thread.h"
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

static bool answer(gs_session *session, const gs_settings *settings, const json_t *job, int socket)
{
    gs_batch rows;
    gs_buffer text = {0};
    gs_error err;
    gs_strings names;
    gs_status status = gs_sql_result_rows(session, settings, gs_json_text(job, "sql"),
                                          gs_sql_job_grant(job, &names), NULL, &rows, &err);
    gs_strings_free(&names);
    if (status == GS_OK)
        status = gs_sql_result_format_named(gs_json_text(job, "format"))->write(&rows, &text, &err);
    gs_batch_free(&rows);
    bool is_sent =
        gs_channel_send(socket, (gs_channel_head){.status = status},
                        status == GS_OK ? gs_buffer_bytes(&text) : gs_bytes_of(err.message));
    gs_buffer_free(&text);
    return is_sent;
}

static gs_status answer_all(const gs_table_context *table_context, int socket, gs_error *err)
{
    gs_thread watcher;
    if (gs_thread_start(&watcher, end_with_server, &socket, err) != GS_OK)
        return GS_FAILED;
    gs_session *session = gs_sql_server_session(table_context);
    gs_buffer message = {0};
    for (bool goes_on = true;
         goes_on && gs_channel_receive(socket, &(gs_channel_head){0}, &message);) {
        json_t *job = gs_json_parse(gs_buffer_bytes(&message));
        goes_on = answer(session, table_context->settings, job, socket);
        json_decref(job);
    }
    gs_thread_join(&watcher);
    gs_buffer_free(&message);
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
    if (gs_channel_send(socket, (gs_channel_head){.status = status},
                        gs_bytes_of(status == GS_OK ? "" : err->message)) &&
        status == GS_OK)
        status = answer_all(&table_context, socket, err);
    gs_table_context_close(&table_context);
    gs_settings_free(settings);
    return status;
}
