#include "io/kafka/kafka.h"

#include "core/memory.h"
#include "core/queue.h"
#include "core/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define NAME "reconnect"

enum {
    RETRY_TIMEOUT_MS = 2000
};

typedef struct {
    rd_kafka_t *client;
    atomic_int connections;
    atomic_bool is_closing;
    gs_queue *news; /* an item here says that either has changed */
    gs_thread thread;
} watch;

/* Those that the client has already are not added twice. */
static void add_bootstrap_servers(rd_kafka_t *client)
{
    size_t size = 0;
    rd_kafka_conf_get(rd_kafka_conf(client), "bootstrap.servers", NULL, &size);
    char *servers = gs_alloc(size, 1);
    rd_kafka_conf_get(rd_kafka_conf(client), "bootstrap.servers", servers, &size);
    rd_kafka_brokers_add(client, servers);
    free(servers);
}

/* A thread of its own, since callbacks hold the client's locks and callers may never hear of it. */
static void *keep_watch(void *context)
{
    watch *over = context;
    void *item;
    for (int64_t wait_ms = GS_FOREVER_MS; !over->is_closing;) {
        if (gs_queue_pop(over->news, &item, wait_ms))
            wait_ms = over->connections > 0 ? GS_FOREVER_MS : RETRY_TIMEOUT_MS;
        else if (wait_ms == RETRY_TIMEOUT_MS)
            add_bootstrap_servers(over->client);
    }
    return NULL;
}

static rd_kafka_resp_err_t count_connection(rd_kafka_t *client, int32_t broker,
                                            const char *protocol, const char *host, int port,
                                            const char *state, void *context)
{
    (void)client, (void)protocol, (void)host, (void)port;
    static _Thread_local bool was_up; /* each connection has a thread, and this is called on it */
    watch *over = context;
    bool is_up = broker >= 0 && strcmp(state, "UP") == 0;
    if (is_up != was_up) {
        over->connections += is_up ? 1 : -1;
        gs_queue_push(over->news, NULL, 0);
    }
    was_up = is_up;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* Comes before the client ends its brokers' threads, which would miss one that was added later. */
static rd_kafka_resp_err_t end_watch(rd_kafka_t *client, void *context)
{
    (void)client;
    watch *over = context;
    over->is_closing = true;
    gs_queue_push(over->news, NULL, 0);
    gs_thread_join(&over->thread);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t begin_watch(rd_kafka_t *client, const rd_kafka_conf_t *conf,
                                       void *context, char *reason, size_t reason_size)
{
    (void)conf;
    watch *over = context;
    over->client = client;
    gs_error err;
    if (gs_thread_start(&over->thread, keep_watch, over, &err) != GS_OK) {
        snprintf(reason, reason_size, "%s", err.message);
        return RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    }
    rd_kafka_interceptor_add_on_broker_state_change(client, NAME, count_connection, over);
    return rd_kafka_interceptor_add_on_destroy(client, NAME, end_watch, over);
}

static rd_kafka_resp_err_t free_watch(void *context)
{
    gs_queue_free(((watch *)context)->news);
    free(context);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

void gs_kafka_keep_reconnecting(rd_kafka_conf_t *conf)
{
    watch *over = gs_alloc(1, sizeof *over);
    over->news = gs_queue_new(1);
    rd_kafka_conf_interceptor_add_on_new(conf, NAME, begin_watch, over);
    rd_kafka_conf_interceptor_add_on_conf_destroy(conf, NAME, free_watch, over);
}
