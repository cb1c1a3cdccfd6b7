#include "serve/sql/supervisor.h"

#include "core/clock.h"
#include "core/log.h"
#include "pipeline/config/server.h"
#include "serve/sql/channel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MS = 10,
    GRACE_MS = 500,              /* in which a query may stop by itself */
    ALLOWANCE_BYTES = 256 << 20, /* for the engine, the layers and the result */
};

void gs_sql_supervisor_end_worker(gs_sql_supervisor *supervisor)
{
    if (!supervisor->worker)
        return;
    kill(supervisor->worker, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(supervisor->worker, NULL, 0));
    close(supervisor->socket);
    *supervisor = (gs_sql_supervisor){0};
}

/* Also true once the worker has ended. */
static bool has_message(const gs_sql_supervisor *supervisor, int wait_ms)
{
    return poll(&(struct pollfd){supervisor->socket, POLLIN, 0}, 1, wait_ms) > 0;
}

static gs_status wait_for_readiness(const gs_sql_supervisor *supervisor, gs_error *err)
{
    gs_channel_head head = {.status = GS_FAILED};
    gs_buffer cause = {0};
    bool has_spoken = gs_channel_receive(supervisor->socket, &head, &cause);
    if (head.status != GS_OK)
        gs_log(GS_LOG_ERROR, "an SQL worker cannot start: %s",
               has_spoken ? gs_buffer_text(&cause) : "it ended at once");
    gs_buffer_free(&cause);
    return head.status == GS_OK
               ? GS_OK
               : gs_fail(err, GS_UNAVAILABLE, "cannot start the query; the server's log says why");
}

static gs_status start_worker(gs_sql_supervisor *supervisor, const gs_settings *settings,
                              gs_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return gs_fail(err, GS_UNAVAILABLE, "cannot start the query: %m");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);

    char *words[] = {"geosluice", "serve", settings->path, "--sql-worker", NULL};
    pid_t worker;
    int error = posix_spawn(&worker, "/proc/self/exe", &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return gs_fail(err, GS_UNAVAILABLE, "cannot start the query: %s", strerror(error));
    }
    *supervisor = (gs_sql_supervisor){.worker = worker, .socket = ends[0]};
    return wait_for_readiness(supervisor, err);
}

/* Resident memory, less the pages of files, such as the program's own. */
static size_t resident_bytes(pid_t process)
{
    char *path = gs_format("/proc/%d/statm", (int)process);
    FILE *file = fopen(path, "re");
    char line[200] = "", *at = line;
    if (file) {
        (void)!fgets(line, sizeof line, file);
        fclose(file);
    }
    free(path);
    size_t pages[3]; /* mapped, resident, and of those the shared */
    for (size_t i = 0; i < GS_COUNT(pages); i++)
        pages[i] = strtoul(at, &at, 10);
    return (pages[1] - pages[2]) * (size_t)getpagesize();
}

gs_status gs_sql_supervisor_start(gs_sql_supervisor *supervisor, const gs_settings *settings,
                                  const json_t *job, gs_error *err)
{
    size_t allowed_bytes = settings->server->query_memory_bytes + ALLOWANCE_BYTES;
    /* Replace a worker that has died while idle, or that keeps more than a query may have. */
    if (supervisor->worker &&
        (has_message(supervisor, 0) || resident_bytes(supervisor->worker) > allowed_bytes))
        gs_sql_supervisor_end_worker(supervisor);
    gs_status status = supervisor->worker ? GS_OK : start_worker(supervisor, settings, err);
    if (status != GS_OK) {
        gs_sql_supervisor_end_worker(supervisor);
        return status;
    }
    supervisor->is_busy = true;
    supervisor->most_bytes = resident_bytes(supervisor->worker) + allowed_bytes;
    supervisor->started_ms = gs_monotonic_ms();
    supervisor->time_limit_ms = settings->server->query_time_ms;
    gs_buffer message = {0};
    gs_json_append(&message, job);
    gs_channel_send(supervisor->socket, (gs_channel_head){0}, gs_buffer_bytes(&message));
    gs_buffer_free(&message);
    return GS_OK;
}

gs_status gs_sql_supervisor_check_time(const gs_sql_supervisor *supervisor, gs_error *err)
{
    if (gs_monotonic_ms() - supervisor->started_ms <= supervisor->time_limit_ms + GRACE_MS)
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT, "the query ran past its time limit of %g s",
                   (double)supervisor->time_limit_ms / 1000);
}

static gs_status wait_within_limits(const gs_sql_supervisor *supervisor, gs_sql_client client,
                                    gs_error *err)
{
    for (;;) {
        if (client.has_left(client.context))
            return gs_fail(err, GS_BAD_INPUT, "the query was interrupted");
        if (has_message(supervisor, POLL_MS))
            return GS_OK;
        if (resident_bytes(supervisor->worker) > supervisor->most_bytes)
            return gs_fail(err, GS_BAD_INPUT,
                           "the query ran out of memory (server.limits.query_memory)");
        if (gs_sql_supervisor_check_time(supervisor, err) != GS_OK)
            return GS_BAD_INPUT;
    }
}

gs_status gs_sql_supervisor_read(gs_sql_supervisor *supervisor, gs_sql_client client,
                                 gs_buffer *out, gs_error *err)
{
    gs_status status = wait_within_limits(supervisor, client, err);
    if (status != GS_OK)
        return status;
    gs_channel_head head;
    if (!gs_channel_receive(supervisor->socket, &head, out))
        return gs_fail(err, GS_FAILED, "the query's process ended without an answer");
    supervisor->is_busy = head.has_more;
    return head.status == GS_OK ? GS_OK : gs_fail(err, head.status, "%s", gs_buffer_text(out));
}
