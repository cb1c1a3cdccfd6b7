/* Messages between the server and an SQL worker, over a socket. */
#pragma once
#include "core/buffer.h"
#include "core/status.h"

/* What comes before a message's body. The body of a failure is its message. */
typedef struct {
    gs_status status;
    bool has_more; /* the answer goes on in the next message */
} gs_channel_head;

/* Each is false once the other end has gone. */
bool gs_channel_send(int socket, gs_channel_head head, gs_bytes body);
/* Ends an answer with `body`, or after a failure with the message of `err`. */
bool gs_channel_send_last(int socket, gs_status status, gs_bytes body, const gs_error *err);
bool gs_channel_receive(int socket, gs_channel_head *head, gs_buffer *body);
