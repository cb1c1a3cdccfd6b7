#include "io/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    STEP_BYTES = 64 << 10,
    MEMORY_LEVEL = 8, /* zlib's default */
};

/* zlib is told the format through its window size. */
static const int window_bits[] = {[GS_DEFLATE_RAW] = -MAX_WBITS,
                                  [GS_DEFLATE_GZIP] = MAX_WBITS + 16};

void gs_deflate(gs_bytes in, gs_deflate_format format, int level, gs_buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)in.data, .avail_in = (uInt)in.size};
    if (deflateInit2(&stream, level, Z_DEFLATED, window_bits[format], MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort(); /* out of memory */
    stream.avail_out = (uInt)deflateBound(&stream, in.size);
    stream.next_out = gs_buffer_extend(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->size -= stream.avail_out;
    deflateEnd(&stream);
}

gs_inflater *gs_inflater_new(gs_deflate_format format)
{
    gs_inflater *inflater = gs_alloc(1, sizeof *inflater);
    if (inflateInit2(inflater, window_bits[format]) != Z_OK)
        abort(); /* out of memory */
    return inflater;
}

void gs_inflater_free(gs_inflater *inflater)
{
    inflateEnd(inflater);
    free(inflater);
}

gs_status gs_inflater_step(gs_inflater *inflater, gs_bytes *in, size_t room, gs_buffer *out,
                           bool *ended, gs_error *err)
{
    inflater->next_in = (const Bytef *)in->data;
    inflater->avail_in = (uInt)in->size;
    inflater->next_out = gs_buffer_extend(out, room);
    inflater->avail_out = (uInt)room;
    int result = inflate(inflater, Z_NO_FLUSH);
    out->size -= inflater->avail_out;
    *in = (gs_bytes){(const char *)inflater->next_in, inflater->avail_in};
    *ended = result == Z_STREAM_END;
    if (*ended)
        inflateReset(inflater);
    else if (result != Z_OK && result != Z_BUF_ERROR) /* which only asks for more input */
        return gs_fail(err, GS_BAD_INPUT, "%s", inflater->msg ? inflater->msg : zError(result));
    return GS_OK;
}

bool gs_inflate(gs_bytes in, gs_deflate_format format, size_t max_bytes, gs_buffer *out)
{
    gs_inflater *inflater = gs_inflater_new(format);
    gs_error ignored;
    bool ended = false;
    /* A step that leaves room unused has run out of input. */
    for (size_t full = out->size; !ended && out->size == full && full <= max_bytes;) {
        full += STEP_BYTES;
        if (gs_inflater_step(inflater, &in, STEP_BYTES, out, &ended, &ignored) != GS_OK)
            break;
    }
    gs_inflater_free(inflater);
    return ended;
}
