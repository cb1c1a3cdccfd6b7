/* The listener on server.postgres, and a thread for each of its connections. */
#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"
#include "serve/listen.h"
#include "serve/metrics.h"
#include "serve/postgres/connection.h"
#include "serve/services.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    SURPLUS_CONNECTIONS = 8, /* so that a query can be cancelled on a server that is full */
};

typedef struct listener listener;

typedef struct {
    listener *owner;
    gs_thread thread;
    gs_host_text host;
    atomic_bool has_ended;
    gs_pg_connection connection;
} client;

struct listener {
    gs_pg_server server;
    gs_listen_socket socket;
    gs_periodic *acceptor;
    uint32_t last_process_id;
    pthread_mutex_t lock; /* the acceptor holds it to change the clients, and others to read them */
    GS_LIST(client *) clients;
};

/* ---- Connections ---- */

static void cancel_query(listener *self, gs_pg_cancel_key key)
{
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->clients.count; i++) {
        gs_pg_connection *connection = &self->clients.items[i]->connection;
        if (connection->key.process_id == key.process_id && connection->key.secret == key.secret)
            connection->is_cancelled = true;
    }
    pthread_mutex_unlock(&self->lock);
}

static void *serve_client(void *context)
{
    client *self = context;
    gs_pg_connection *connection = &self->connection;
    gs_pg_cancel_key cancel = {0};
    if (gs_pg_log_in(connection, &cancel))
        gs_pg_converse(connection);
    else
        cancel_query(self->owner, cancel);
    gs_pg_wire_finish(&connection->wire);
    gs_pg_variables_reset(&connection->identity.variables);
    free(connection->identity.user);
    free(connection->identity.database);
    self->has_ended = true;
    return NULL;
}

static void remove_client(listener *self, size_t place)
{
    client *gone = self->clients.items[place];
    gs_thread_join(&gone->thread);
    pthread_mutex_lock(&self->lock);
    self->clients.items[place] = self->clients.items[--self->clients.count];
    pthread_mutex_unlock(&self->lock);
    close(gone->connection.wire.socket);
    free(gone);
}

/* How many connections past the limits there would be with one more from `host`. */
static int64_t surplus_with(const listener *self, const char *host)
{
    int64_t limit = self->server.settings->connections, from_host = 1;
    for (size_t i = 0; i < self->clients.count; i++)
        from_host += strcmp(self->clients.items[i]->host.text, host) == 0;
    int64_t surplus = (int64_t)self->clients.count + 1 - limit;
    return self->socket.is_loopback ? surplus : GS_MAX(surplus, from_host - limit / 4);
}

static void add_client(listener *self, int socket, gs_host_text host, bool is_surplus)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    self->last_process_id = self->last_process_id % INT32_MAX + 1;
    client *added =
        gs_new(client, self, .host = host,
               .connection = {.server = &self->server,
                              .wire.socket = socket,
                              .key.process_id = self->last_process_id,
                              .is_surplus = is_surplus,
                              .rate_slot = gs_rate_limit_slot(self->server.rates, host.text)});
    gs_secret_fill(&added->connection.key.secret, sizeof added->connection.key.secret);
    pthread_mutex_lock(&self->lock);
    *gs_list_add(&self->clients) = added;
    pthread_mutex_unlock(&self->lock);
    if (gs_thread_start(&added->thread, serve_client, added, &(gs_error){0}) != GS_OK)
        added->has_ended = true;
}

static int64_t accept_client(void *context)
{
    listener *self = context;
    bool has_caller = poll(&(struct pollfd){self->socket.descriptor, POLLIN, 0}, 1, TICK_MS) > 0;
    for (size_t i = self->clients.count; i-- > 0;)
        if (self->clients.items[i]->has_ended)
            remove_client(self, i);
    if (!has_caller)
        return 0;
    struct sockaddr_storage address;
    int socket = accept4(self->socket.descriptor, (struct sockaddr *)&address,
                         &(socklen_t){sizeof address}, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        return TICK_MS;
    gs_host_text host = gs_host_of((struct sockaddr *)&address);
    int64_t surplus = surplus_with(self, host.text);
    if (surplus > SURPLUS_CONNECTIONS)
        close(socket);
    else
        add_client(self, socket, host, surplus > 0);
    return 0;
}

/* ---- The service ---- */

static gs_status set_up_tls(gs_pg_server *server, gs_error *err)
{
    SSL_CTX *tls = server->tls = SSL_CTX_new(TLS_server_method());
    if (tls) {
        /* Without it, OpenSSL would ask the terminal for the password of an encrypted key. */
        SSL_CTX_set_default_passwd_cb_userdata(tls, "");
        SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    }
    return tls && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
                   SSL_CTX_use_certificate_chain_file(tls, server->settings->certificate_path) &&
                   SSL_CTX_use_PrivateKey_file(tls, server->settings->key_path, SSL_FILETYPE_PEM) &&
                   SSL_CTX_check_private_key(tls)
               ? GS_OK
               : gs_fail(err, GS_BAD_CONFIG, GS_BAD_TLS_FILES);
}

static void make_verifiers(gs_pg_server *server)
{
    const gs_server_settings *settings = server->settings;
    gs_secret_fill(server->seed, sizeof server->seed);
    server->verifiers = gs_alloc(settings->token_count, sizeof *server->verifiers);
    for (size_t i = 0; i < settings->token_count; i++)
        server->verifiers[i] =
            gs_scram_verifier_of((gs_bytes){server->seed, sizeof server->seed},
                                 settings->tokens[i].name, settings->tokens[i].secret);
}

static gs_status open_listener(const gs_settings *all, void *tables, void **context, gs_error *err)
{
    const gs_server_settings *settings = all->server;
    if (!settings->postgres)
        return GS_OK;
    listener *self = *context =
        gs_new(listener, .server = {settings, tables, .rates = gs_rate_limit_new(settings)},
               .lock = PTHREAD_MUTEX_INITIALIZER);
    make_verifiers(&self->server);
    gs_status status =
        gs_listen(settings, settings->postgres, "in server.postgres", &self->socket, err);
    if (status == GS_OK && settings->key_path)
        status = set_up_tls(&self->server, err);
    if (status == GS_OK)
        status = gs_periodic_start(accept_client, self, 0, &self->acceptor, err);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "PostgreSQL's clients can connect to %s", self->socket.text);
    return status;
}

static void close_listener(void *context)
{
    listener *self = context;
    gs_periodic_stop(self->acceptor);
    gs_listen_socket_close(&self->socket);
    for (size_t i = 0; i < self->clients.count; i++)
        shutdown(self->clients.items[i]->connection.wire.socket, SHUT_RDWR);
    while (self->clients.count > 0)
        remove_client(self, 0);
    SSL_CTX_free(self->server.tls);
    gs_rate_limit_free(self->server.rates);
    free(self->server.verifiers);
    free(self->clients.items);
    free(self);
}

static void append_metrics(void *context, gs_buffer *out)
{
    listener *self = context;
    pthread_mutex_lock(&self->lock);
    gs_metric_append(out, "gs_postgres_connections", "Open connections of PostgreSQL's clients.",
                     (double)self->clients.count);
    pthread_mutex_unlock(&self->lock);
}

const gs_service gs_postgres_service = {
    .routes = (const gs_route[]){{0}},
    .base = &gs_tables_service,
    .open = open_listener,
    .close = close_listener,
    .append_metrics = append_metrics,
};
