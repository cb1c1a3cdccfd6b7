/* DEFLATE, bare as in Avro or wrapped as gzip. zlib compresses. ISA-L inflates, nearly three times
 * as fast as zlib; libdeflate would need the whole stream in memory. */
#pragma once
#include "core/buffer.h"

typedef enum {
    GS_DEFLATE_RAW,
    GS_DEFLATE_GZIP,
} gs_deflate_format;

enum {
    GS_DEFLATE_FASTEST = 1,
    GS_DEFLATE_DEFAULT = 6,
};

/* Both append to `out`. Inflating fails if the data is damaged or cut short, and gives up once
 * `out` holds more than `max_bytes`. */
void gs_deflate(gs_bytes in, gs_deflate_format format, int level, gs_buffer *out);
bool gs_inflate(gs_bytes in, gs_deflate_format format, size_t max_bytes, gs_buffer *out);

/* For data that arrives in pieces. */
typedef struct gs_inflater gs_inflater;

gs_inflater *gs_inflater_new(gs_deflate_format format);
void gs_inflater_free(gs_inflater *inflater);

/* Appends up to `room` bytes to `out`, and moves `in` past what it has used. `*ended` says that a
 * stream has ended; another may follow. GS_BAD_INPUT, with the reason, if it is damaged. */
gs_status gs_inflater_step(gs_inflater *inflater, gs_bytes *in, size_t room, gs_buffer *out,
                           bool *ended, gs_error *err);
