#include "pipeline/config/server.h"

#include "core/parallel.h"
#include "core/text.h"
#include "pipeline/config/sections.h"

#include <arpa/inet.h>
#include <netdb.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]"

enum {
    SHORTEST_SECRET = 16
};

bool gs_is_host(const char *text)
{
    return *text && !text[strspn(text, HOST_CHARACTERS)];
}

size_t gs_url_origin_size(const char *url)
{
    size_t scheme = gs_text_starts_with(url, "https://")  ? 8
                    : gs_text_starts_with(url, "http://") ? 7
                                                          : 0;
    size_t end = scheme + strspn(url + scheme, HOST_CHARACTERS);
    return scheme > 0 && end > scheme && (!url[end] || url[end] == '/') ? end : 0;
}

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
}

gs_status gs_listen_address_parse(const gs_server_settings *settings, const char *text,
                                  gs_listen_address *out, gs_error *err)
{
    const char *colon = strrchr(text, ':');
    struct addrinfo *found = NULL;
    if (colon && colon[1] && strtoul(colon + 1, NULL, 10) <= UINT16_MAX) {
        size_t bracket = text[0] == '[' && colon[-1] == ']';
        char *host = gs_strndup(text + bracket, (size_t)(colon - text) - 2 * bracket);
        struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
        if (getaddrinfo(strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, colon + 1, &hints,
                        &found) != 0)
            found = NULL;
        free(host);
    }
    if (!found)
        return gs_fail(err, GS_BAD_CONFIG,
                       "cannot listen on \"%s\"; write an address and a port, as in 127.0.0.1:8470",
                       text);
    *out = (gs_listen_address){.size = found->ai_addrlen};
    memcpy(&out->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    out->is_loopback = is_loopback(&out->socket);
    if (!out->is_loopback && settings->token_count == 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "other machines can reach \"%s\", so it needs server.tokens; add some, or "
                       "listen on 127.0.0.1",
                       text);
    return GS_OK;
}

bool gs_token_has_right(const gs_server_settings *settings, const char *name, gs_right needed)
{
    for (size_t i = 0; i < settings->token_count; i++)
        if (strcmp(settings->tokens[i].name, name) == 0)
            return gs_has_right(settings->tokens[i].rights, needed);
    return false;
}

static unsigned read_rights(gs_node *list)
{
    static const char *const names[] = {"read", "push", "admin", NULL};
    static const unsigned granted[] = {GS_READ, GS_PUSH, GS_READ | GS_PUSH | GS_ADMIN};
    unsigned rights = list ? 0 : GS_READ;
    for (size_t i = 0; i < gs_node_item_count(list); i++)
        rights |= granted[gs_node_choice(gs_node_item(list, i), names)];
    return rights;
}

/* "tables" with no value must not open every table. */
static void read_grant(gs_node *entry, gs_settings *settings, gs_token_settings *token)
{
    gs_node *tables = gs_node_get(entry, "tables");
    if (!gs_node_has_key(entry, "tables"))
        return;
    if (gs_node_item_count(tables) == 0)
        gs_node_complain(entry, "name at least one table in \"tables\"");
    else if (!gs_has_right(token->rights, GS_READ) || gs_has_right(token->rights, GS_ADMIN))
        gs_node_complain(tables, "this limits the right read, so it needs that, and not admin");
    gs_strings *grant = gs_settings_array(settings, 1, sizeof *grant);
    *grant = gs_node_texts(tables);
    token->grant = grant;
    token->rights = GS_QUERY | (token->rights & GS_PUSH);
}

static void read_tokens(gs_node *map, gs_settings *settings, gs_server_settings *out)
{
    out->token_count = gs_node_entry_count(map);
    out->tokens = gs_settings_array(settings, out->token_count, sizeof *out->tokens);
    for (size_t i = 0; i < out->token_count; i++) {
        gs_node *entry = gs_node_entry(map, i);
        /* A complaint about its form would quote what may be the secret. */
        if (!gs_node_is_map(entry)) {
            gs_node_text(entry, NULL);
            gs_node_complain(entry, "write it as {token: \"${VARIABLE}\", rights: [read]}");
            continue;
        }
        gs_node *secret = gs_node_require(entry, "token");
        gs_token_settings *token = &out->tokens[i];
        *token = (gs_token_settings){gs_node_key(entry), gs_node_text(secret, NULL),
                                     read_rights(gs_node_get(entry, "rights")), NULL};
        read_grant(entry, settings, token);
        if (token->secret && strlen(token->secret) < SHORTEST_SECRET)
            gs_node_complain(secret, "needs at least %d characters; try \"openssl rand -hex 24\"",
                             SHORTEST_SECRET);
        for (size_t j = 0; token->secret && j < i; j++)
            if (out->tokens[j].secret && strcmp(out->tokens[j].secret, token->secret) == 0)
                gs_node_complain(secret, "is the same as that of %s", out->tokens[j].name);
    }
}

static void read_limits(gs_node *limits, gs_server_settings *out)
{
    const int64_t megabyte = 1 << 20;
    out->body_bytes = (size_t)gs_node_size_bytes(gs_node_get(limits, "body"), 1024, 1024 * megabyte,
                                                 16 * megabyte);
    out->connections = (unsigned)gs_node_integer(gs_node_get(limits, "connections"), 4, 10000, 256);
    out->requests_per_second =
        (unsigned)gs_node_integer(gs_node_get(limits, "requests_per_second"), 1, 1000000, 200);
    out->queries = (size_t)gs_node_integer(gs_node_get(limits, "queries"), 1, 256, 4);
    out->query_rows =
        (size_t)gs_node_integer(gs_node_get(limits, "query_rows"), 1, 100000000, 100000);
    int64_t share_bytes = (int64_t)(gs_memory_limit_bytes() / (out->queries + 1));
    out->query_memory_bytes = (size_t)gs_node_size_bytes(
        gs_node_get(limits, "query_memory"), 16 * megabyte, megabyte * megabyte,
        GS_MAX(GS_MIN(share_bytes, 1024 * megabyte), 16 * megabyte));
    out->query_time_ms = gs_node_duration_ms(gs_node_get(limits, "query_time"), 30000);
}

static const char *read_url(gs_node *node)
{
    char *url = gs_node_text(node, NULL);
    size_t size = url ? gs_url_origin_size(url) : 0;
    if (url && (size == 0 || strlen(url) > size + 1))
        gs_node_complain(node, "write a scheme and a host alone, as in https://maps.example.org");
    else if (url)
        url[size] = '\0';
    return url;
}

static const char *read_tiles(gs_node *node)
{
    const char *url = gs_node_text(node, NULL);
    if (url && (gs_url_origin_size(url) == 0 || !strstr(url, "{z}")))
        gs_node_complain(node, "write it as https://tiles.example.org/{z}/{x}/{y}.png");
    return url;
}

static const char *read_address(gs_node *node, const gs_server_settings *server,
                                const char *fallback)
{
    gs_error err;
    const char *address = gs_node_text(node, fallback);
    if (address && gs_listen_address_parse(server, address, &(gs_listen_address){0}, &err) != GS_OK)
        gs_node_complain(node, "%s", err.message);
    return address;
}

void gs_read_server_settings(gs_node *root, gs_settings *out)
{
    gs_server_settings *server = gs_settings_array(out, 1, sizeof *server);
    gs_node *section = gs_node_get(root, "server"), *tls = gs_node_get(section, "tls"),
            *tiles = gs_node_get(section, "tiles");
    server->url = read_url(gs_node_get(section, "url"));
    server->certificate_path = gs_node_path(gs_node_require(tls, "certificate"));
    server->key_path = gs_node_path(gs_node_require(tls, "key"));
    server->tiles = read_tiles(gs_node_require(tiles, "url"));
    server->tiles_credit = gs_node_text(gs_node_get(tiles, "credit"), NULL);
    read_tokens(gs_node_get(section, "tokens"), out, server);
    read_limits(gs_node_get(section, "limits"), server);
    if (server->url && server->token_count == 0)
        gs_node_complain(gs_node_get(section, "url"),
                         "a proxy lets other machines in, so it needs server.tokens");

    server->listen = read_address(gs_node_get(section, "listen"), server, "127.0.0.1:8470");
    server->postgres = read_address(gs_node_get(section, "postgres"), server, NULL);
    out->server = server;
}
