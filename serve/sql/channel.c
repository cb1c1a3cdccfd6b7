#include "serve/sql/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint64_t status, size;
} header;

static bool transfer(int socket, bool sends, void *data, size_t size)
{
    for (char *at = data, *end = at + size; at < end;) {
        ssize_t done = TEMP_FAILURE_RETRY(sends ? send(socket, at, (size_t)(end - at), MSG_NOSIGNAL)
                                                : recv(socket, at, (size_t)(end - at), 0));
        if (done <= 0)
            return false;
        at += done;
    }
    return true;
}

bool gs_channel_send(int socket, gs_status status, gs_bytes body)
{
    return transfer(socket, true, &(header){status, body.size}, sizeof(header)) &&
           (body.size == 0 || transfer(socket, true, (char *)body.data, body.size));
}

bool gs_channel_receive(int socket, gs_status *status, gs_buffer *body)
{
    header head;
    if (!transfer(socket, false, &head, sizeof head))
        return false;
    *status = (gs_status)head.status;
    body->size = 0;
    return head.size == 0 || transfer(socket, false, gs_buffer_extend(body, head.size), head.size);
}
