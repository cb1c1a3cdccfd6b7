/* JSON payloads to one batch of columns. A member that a Kafka Connect schema declares gets its
 * type from there; the others, and nested ones, are decoded as any JSON is. */
#pragma once
#include "core/batch.h"

typedef struct gs_connect_decoder gs_connect_decoder;

/* `schema` may be empty. With `field`, the payloads are that field of what it describes. */
gs_connect_decoder *gs_connect_decoder_new(gs_bytes schema, const char *field);

/* Adds the row that `payload` holds, which lies in a gs_buffer or a parser. On GS_BAD_INPUT nothing
 * is added and `err` has the reason. */
gs_status gs_connect_decode(gs_connect_decoder *decoder, gs_bytes payload, gs_error *err);

bool gs_connect_decoder_is_full(const gs_connect_decoder *decoder);

/* Frees the decoder, and hands its rows to the caller. */
gs_batch gs_connect_decoder_finish(gs_connect_decoder *decoder);
