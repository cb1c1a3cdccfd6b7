/* A client's socket, with or without TLS. It never reads ahead, so no byte that came before the TLS
 * handshake can pass for one that came after it. */
#pragma once
#include "core/buffer.h"

#include <openssl/types.h>

typedef struct {
    int socket; /* non-blocking */
    SSL *tls;
    gs_buffer out;       /* what the next flush sends */
    bool is_broken;      /* the client has gone, or has missed the deadline */
    int64_t deadline_ms; /* on the monotonic clock; 0 for none */

    /* Called before each wait. Returns whether to call it again soon, if the wait goes on. */
    bool (*on_wait)(void *context);
    void *context;
} gs_pg_wire;

/* Each is false once the wire is broken. */
bool gs_pg_wire_read(gs_pg_wire *wire, size_t size, gs_buffer *out);
bool gs_pg_wire_flush(gs_pg_wire *wire);
bool gs_pg_wire_start_tls(gs_pg_wire *wire, SSL_CTX *context);

/* Replaces `body` by that of the next message, which has no type if `type` is NULL. Refuses one of
 * more than `max_bytes` with a fatal error, unread. */
bool gs_pg_wire_read_message(gs_pg_wire *wire, size_t max_bytes, char *type, gs_buffer *body);

/* Safe on any thread. */
bool gs_pg_wire_has_ended(const gs_pg_wire *wire);

/* Sends what is left, and frees all but the socket. */
void gs_pg_wire_finish(gs_pg_wire *wire);
