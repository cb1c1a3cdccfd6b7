#include "serve/sql/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint32_t status, has_more;
    uint64_t size;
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

bool gs_channel_send(int socket, gs_channel_head head, gs_bytes body)
{
    return transfer(socket, true, &(header){head.status, head.has_more, body.size},
                    sizeof(header)) &&
           (body.size == 0 || transfer(socket, true, (char *)body.data, body.size));
}

bool gs_channel_send_last(int socket, gs_status status, gs_bytes body, const gs_error *err)
{
    return gs_channel_send(socket, (gs_channel_head){.status = status},
                           status == GS_OK ? body : gs_bytes_of(err->message));
}

bool gs_channel_receive(int socket, gs_channel_head *head, gs_buffer *body)
{
    header sent;
    if (!transfer(socket, false, &sent, sizeof sent))
        return false;
    *head = (gs_channel_head){(gs_status)sent.status, sent.has_more};
    body->size = 0;
    return sent.size == 0 || transfer(socket, false, gs_buffer_extend(body, sent.size), sent.size);
}
