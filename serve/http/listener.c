#include "serve/http/listener.h"

#include "core/backoff.h"
#include "core/log.h"
#include "io/fs/fs.h"
#include "serve/listen.h"

#include <assert.h>

enum {
    IDLE_SECONDS = 30,
    HEADER_BYTES = 128 << 10,
    RETRY_TIMEOUT_MS = 10000, /* of a request: a worker itself retries for ever */
};

struct gs_listener {
    const gs_server_settings *settings;
    gs_listen_socket socket;
    gs_buffer certificate, key;
    const gs_mounts *mounts;
    gs_auth *auth;
    struct MHD_Daemon *daemon;
    atomic_bool stopping;
    _Atomic uint64_t replies[6];
};

static bool find_route(const gs_mounts *mounts, gs_request *request, const char *path)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    gs_buffer allowed = {0};
    for (size_t i = 0; i < mounts->count; i++)
        for (const gs_route *route = mounts->items[i].service->routes; route->method; route++) {
            if (!gs_request_match(request, route->path, path))
                continue;
            if (strcmp(route->method, method) == 0) {
                request->route = route;
                request->context = mounts->items[i].context;
                gs_buffer_free(&allowed);
                return true;
            }
            gs_buffer_printf(&allowed, "%s%s", allowed.size ? ", " : "", route->method);
        }
    if (allowed.size > 0) {
        gs_reply_header(request, MHD_HTTP_HEADER_ALLOW, gs_buffer_text(&allowed));
        gs_reply_error(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes %s",
                       gs_buffer_text(&allowed));
    } else {
        gs_reply_error(request, MHD_HTTP_NOT_FOUND, "no such path; see /api/openapi.json");
    }
    gs_buffer_free(&allowed);
    return false;
}

/* An anonymous caller may send no body, and so cannot fill the memory. */
static size_t body_limit(const gs_listener *listener, const gs_request *request)
{
    return request->caller.name ? listener->settings->body_bytes : 0;
}

/* Refuses what the headers alone rule out, before any of the body is read. */
static void check_headers(gs_listener *listener, gs_request *request, const char *path)
{
    if (!gs_auth_admit(listener->auth, request) || !find_route(listener->mounts, request, path) ||
        !gs_auth_authorise(request, request->route->needs))
        return;
    const char *length = gs_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length && strtoull(length, NULL, 10) > body_limit(listener, request))
        gs_reply_error(request, MHD_HTTP_CONTENT_TOO_LARGE,
                       "a body may have %zu bytes at most (server.limits.body)",
                       listener->settings->body_bytes);
    else if (!gs_request_read_parameters(request))
        gs_reply_error(request, MHD_HTTP_BAD_REQUEST, "the query string is not UTF-8 text");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    (void)version;
    gs_listener *listener = context;
    gs_request *request = *state;
    gs_backoff_limit_thread_ms(RETRY_TIMEOUT_MS);
    if (!request) {
        *state = request = gs_alloc(1, sizeof *request);
        *request = (gs_request){connection, &listener->stopping, .method = method};
        check_headers(listener, request, path);
        if (request->code == 0)
            return MHD_YES;
    } else if (*upload_size > 0) {
        /* No reply can be sent in the middle of a chunked body, so the connection is dropped. */
        if (request->body.size + *upload_size > body_limit(listener, request))
            return MHD_NO;
        gs_buffer_append(&request->body, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    } else {
        gs_error err;
        gs_status status = request->route->handle(request->context, request, &err);
        if (status != GS_OK)
            gs_reply_failure(request, status, &err);
    }
    assert(request->code >= 200 && request->code < 600);
    listener->replies[request->code / 100]++;
    return gs_reply_send(request);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    gs_request_free(*state);
    *state = NULL;
}

/* A path is split before it is decoded, so that an id may hold a slash. */
// NOLINTNEXTLINE(readability-non-const-parameter): the library fixes the signature.
static size_t leave_encoded(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context, (void)connection;
    return strlen(text);
}

static gs_status read_certificate(gs_listener *listener, gs_error *err)
{
    const gs_server_settings *settings = listener->settings;
    gs_fs *fs = NULL;
    gs_status status = gs_fs_open(settings->key_path, &(gs_fs_options){0}, &fs, err);
    if (status == GS_OK)
        status = gs_fs_read(fs, settings->certificate_path, &listener->certificate, err);
    if (status == GS_OK)
        status = gs_fs_read(fs, settings->key_path, &listener->key, err);
    gs_fs_close(fs);
    return status == GS_OK ? GS_OK : gs_fail_in(err, GS_BAD_CONFIG, "server.tls");
}

gs_status gs_listener_open(const gs_server_settings *settings, const char *address,
                           gs_listener **out, gs_error *err)
{
    gs_listener *listener = *out = gs_alloc(1, sizeof *listener);
    listener->settings = settings;
    gs_status status = gs_listen(settings, address, "with --listen", &listener->socket, err);
    return status == GS_OK && settings->key_path ? read_certificate(listener, err) : status;
}

gs_status gs_listener_start(gs_listener *listener, const gs_mounts *mounts, gs_error *err)
{
    const gs_server_settings *settings = listener->settings;
    bool has_tls = settings->key_path,
         has_one_client = listener->socket.is_loopback || settings->url;
    listener->mounts = mounts;
    listener->auth = gs_auth_new(settings, mounts);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->socket.descriptor, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, settings->connections, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, has_one_client ? 0 : settings->connections / 4, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL},
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         gs_buffer_text(&listener->certificate)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, gs_buffer_text(&listener->key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                     MHD_USE_POLL | MHD_USE_ITC | (has_tls ? MHD_USE_TLS : 0);
    listener->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, listener,
                                        MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    /* The library closes the socket, whether or not it has started. */
    listener->socket.descriptor = -1;
    if (!listener->daemon && has_tls)
        return gs_fail(err, GS_BAD_CONFIG, GS_BAD_TLS_FILES);
    if (!listener->daemon)
        return gs_fail(err, GS_FAILED, "cannot start the HTTP server");
    gs_log(GS_LOG_INFO, "listening on %s://%s", has_tls ? "https" : "http", listener->socket.text);
    return GS_OK;
}

void gs_listener_close(gs_listener *listener)
{
    if (!listener)
        return;
    listener->stopping = true;
    if (listener->daemon)
        MHD_stop_daemon(listener->daemon);
    gs_listen_socket_close(&listener->socket);
    gs_auth_free(listener->auth);
    gs_buffer_free(&listener->certificate);
    gs_buffer_free(&listener->key);
    free(listener);
}

uint64_t gs_listener_replies(const gs_listener *listener, unsigned digit)
{
    return listener->replies[digit];
}
