/* Listening sockets, and the addresses of those who call. */
#pragma once
#include "pipeline/config/server.h"

#define GS_BAD_TLS_FILES "server.tls needs a certificate and its unencrypted key, both as PEM"

typedef struct {
    int descriptor; /* -1 if there is none */
    bool is_loopback;
    char *text; /* HOST:PORT, with the port that it got */
} gs_listen_socket;

/* `how_to_change` ends the message for an address that is taken. Close `out` whatever the result.
 */
gs_status gs_listen(const gs_server_settings *settings, const char *address,
                    const char *how_to_change, gs_listen_socket *out, gs_error *err);
void gs_listen_socket_close(gs_listen_socket *listening);

typedef struct {
    char text[64];
} gs_host_text;

/* In numbers, without the port. */
gs_host_text gs_host_of(const struct sockaddr *address);
