#include "serve/postgres/wire.h"

#include "core/clock.h"
#include "serve/postgres/error.h"
#include "serve/postgres/message.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    TICK_MS = 100,
    LINGER_MS = 1000,
};

static bool is_usable(gs_pg_wire *wire)
{
    wire->is_broken |= wire->deadline_ms > 0 && gs_monotonic_ms() > wire->deadline_ms;
    return !wire->is_broken;
}

static short tls_awaits(const gs_pg_wire *wire, int result)
{
    int cause = SSL_get_error(wire->tls, result);
    ERR_clear_error();
    return (short)(cause == SSL_ERROR_WANT_READ    ? POLLIN
                   : cause == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                   : 0);
}

/* After a call that made no progress: waits until it is worth repeating, or breaks the wire. */
static void wait_after(gs_pg_wire *wire, int result, short event)
{
    if (wire->tls)
        event = tls_awaits(wire, result);
    else if (result == 0 || (errno != EAGAIN && errno != EINTR))
        event = 0;
    wire->is_broken |= event == 0;
    bool is_watched = (wire->on_wait && wire->on_wait(wire->context)) || wire->deadline_ms > 0;
    if (!wire->is_broken)
        poll(&(struct pollfd){wire->socket, event, 0}, 1, is_watched ? TICK_MS : -1);
}

bool gs_pg_wire_read(gs_pg_wire *wire, size_t size, gs_buffer *out)
{
    out->size = 0;
    char *data = gs_buffer_extend(out, size);
    for (size_t done = 0; is_usable(wire) && done < size;) {
        int result = wire->tls ? SSL_read(wire->tls, data + done, (int)(size - done))
                               : (int)recv(wire->socket, data + done, size - done, 0);
        if (result > 0)
            done += (size_t)result;
        else
            wait_after(wire, result, POLLIN);
    }
    return !wire->is_broken;
}

bool gs_pg_wire_flush(gs_pg_wire *wire)
{
    for (size_t done = 0; is_usable(wire) && done < wire->out.size;) {
        const char *data = wire->out.data + done;
        size_t size = GS_MIN(wire->out.size - done, INT32_MAX);
        int result = wire->tls ? SSL_write(wire->tls, data, (int)size)
                               : (int)send(wire->socket, data, size, MSG_NOSIGNAL);
        if (result > 0)
            done += (size_t)result;
        else
            wait_after(wire, result, POLLOUT);
    }
    wire->out.size = 0;
    return !wire->is_broken;
}

bool gs_pg_wire_start_tls(gs_pg_wire *wire, SSL_CTX *context)
{
    wire->tls = SSL_new(context);
    wire->is_broken |= !wire->tls || !SSL_set_fd(wire->tls, wire->socket);
    for (int result; is_usable(wire) && (result = SSL_accept(wire->tls)) != 1;)
        wait_after(wire, result, POLLIN);
    return !wire->is_broken;
}

bool gs_pg_wire_read_message(gs_pg_wire *wire, size_t max_bytes, char *type, gs_buffer *body)
{
    if (!gs_pg_wire_read(wire, type ? 5 : 4, body))
        return false;
    gs_pg_reader head = {.rest = gs_buffer_bytes(body)};
    if (type)
        *type = (char)gs_pg_take_integer(&head, 1);
    size_t size = (size_t)(gs_pg_take_integer(&head, 4) - 4);
    if (size <= max_bytes)
        return gs_pg_wire_read(wire, size, body);
    char *cause = gs_format("a message may have %zu bytes at most", max_bytes);
    gs_pg_put_error(&wire->out, "FATAL", GS_PG_PAST_LIMIT, cause);
    free(cause);
    return false;
}

bool gs_pg_wire_has_ended(const gs_pg_wire *wire)
{
    return poll(&(struct pollfd){wire->socket, POLLRDHUP, 0}, 1, 0) > 0;
}

void gs_pg_wire_finish(gs_pg_wire *wire)
{
    wire->deadline_ms = gs_monotonic_ms() + LINGER_MS;
    if (gs_pg_wire_flush(wire) && wire->tls)
        SSL_shutdown(wire->tls);
    SSL_free(wire->tls);
    wire->tls = NULL;
    /* To close a socket with unread input resets it, and the client may lose our last message. */
    shutdown(wire->socket, SHUT_WR);
    while (gs_pg_wire_read(wire, 1 << 16, &wire->out))
        continue;
    gs_buffer_free(&wire->out);
}
