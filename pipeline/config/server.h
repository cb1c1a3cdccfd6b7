/* The section "server". docs/reference/config.md describes every key. */
#pragma once
#include "core/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

typedef enum {
    GS_ANYONE = 0,
    GS_QUERY = 1 << 0, /* SQL, over the tables of the caller's grant */
    GS_READ = 1 << 1 | GS_QUERY,
    GS_PUSH = 1 << 2,
    GS_ADMIN = 1 << 3, /* whoever has it has the others too */
} gs_right;

typedef struct {
    const char *name, *secret;
    unsigned rights;
    const gs_strings *grant; /* the only tables that it reaches; NULL for all */
} gs_token_settings;

static inline bool gs_has_right(unsigned rights, gs_right needed)
{
    return (rights & needed) == needed;
}

typedef struct gs_server_settings {
    const char *listen;
    const char *postgres; /* the address for PostgreSQL's protocol; may be NULL */
    const char *url;      /* scheme and host as users see them through a proxy; may be NULL */
    const char *certificate_path, *key_path; /* NULL without TLS */
    gs_token_settings *tokens;
    size_t token_count;
    const char *tiles, *tiles_credit; /* the base map's URL template; may be NULL */

    size_t body_bytes;
    unsigned connections, requests_per_second;
    size_t queries, query_rows, query_memory_bytes;
    int64_t query_time_ms;
} gs_server_settings;

/* Whether there is a token of that name, and it has the right. */
bool gs_token_has_right(const gs_server_settings *settings, const char *name, gs_right needed);

typedef struct {
    struct sockaddr_storage socket;
    socklen_t size;
    bool is_loopback;
} gs_listen_address;

/* Reads HOST:PORT, where the host is "localhost" or a numeric address. Fails with GS_BAD_CONFIG for
 * one that other machines can reach, unless there are tokens. */
gs_status gs_listen_address_parse(const gs_server_settings *settings, const char *text,
                                  gs_listen_address *out, gs_error *err);

/* How much of an http or https URL is its scheme, host and port; 0 if it is not such a URL. */
size_t gs_url_origin_size(const char *url);

/* Whether `text` has only what a host and a port may have. */
bool gs_is_host(const char *text);
