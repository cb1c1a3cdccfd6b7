#include "io/deflate.h"

#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <zlib.h>

enum {
    STEP_BYTES = 64 << 10,
    MEMORY_LEVEL = 8, /* zlib's default */
    RESERVED_GZIP_FLAGS = 0xe0,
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

struct gs_inflater {
    struct inflate_state state;
    gs_deflate_format format;
    /* isal_inflate could read it too, but forgets the part that came in an earlier piece. */
    struct isal_gzip_header header;
    bool awaits_header;
    uint8_t start[4]; /* of the header: the magic number, the method and the flags */
    size_t start_size;
};

static void begin_stream(gs_inflater *inflater)
{
    isal_inflate_init(&inflater->state);
    isal_gzip_header_init(&inflater->header);
    inflater->start_size = 0;
    inflater->awaits_header = inflater->format == GS_DEFLATE_GZIP;
    inflater->state.crc_flag = inflater->awaits_header ? ISAL_GZIP_NO_HDR_VER : ISAL_DEFLATE;
}

gs_inflater *gs_inflater_new(gs_deflate_format format)
{
    gs_inflater *inflater = gs_resize(NULL, 1, sizeof *inflater);
    inflater->format = format;
    begin_stream(inflater);
    return inflater;
}

void gs_inflater_free(gs_inflater *inflater)
{
    free(inflater);
}

/* ISA-L ignores the reserved flags, and waits for ten bytes before it looks at the magic number, so
 * a few stray bytes after a member would pass for a file that is cut short. */
static gs_status check_start(gs_inflater *inflater, gs_bytes in, gs_error *err)
{
    for (size_t i = 0; i < in.size && inflater->start_size < sizeof inflater->start; i++)
        inflater->start[inflater->start_size++] = (uint8_t)in.data[i];
    if (inflater->start_size >= 2 && memcmp(inflater->start, "\x1f\x8b", 2) != 0)
        return gs_fail(err, GS_BAD_INPUT, "incorrect header check");
    if (inflater->start_size == sizeof inflater->start && inflater->start[3] & RESERVED_GZIP_FLAGS)
        return gs_fail(err, GS_BAD_INPUT, "unknown header flags set");
    return GS_OK;
}

static const char *explain(int result)
{
    switch (result) {
    case ISAL_UNSUPPORTED_METHOD:
        return "unknown compression method";
    case ISAL_INCORRECT_CHECKSUM:
        return "incorrect data check";
    case ISAL_INVALID_LOOKBACK:
        return "invalid distance too far back";
    default:
        return "invalid block or code";
    }
}

gs_status gs_inflater_step(gs_inflater *inflater, gs_bytes *in, size_t room, gs_buffer *out,
                           bool *ended, gs_error *err)
{
    *ended = false;
    if (inflater->awaits_header && check_start(inflater, *in, err) != GS_OK)
        return GS_BAD_INPUT;
    struct inflate_state *state = &inflater->state;
    state->next_in = (uint8_t *)in->data;
    state->avail_in = (uint32_t)in->size;
    state->next_out = gs_buffer_extend(out, room);
    state->avail_out = (uint32_t)room;
    int result = ISAL_DECOMP_OK;
    if (inflater->awaits_header) {
        result = isal_read_gzip_header(state, &inflater->header);
        inflater->awaits_header = result != ISAL_DECOMP_OK;
    }
    if (result == ISAL_DECOMP_OK)
        result = isal_inflate(state);
    out->size -= state->avail_out;
    *in = (gs_bytes){(const char *)state->next_in, state->avail_in};
    *ended = result == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH;
    if (*ended)
        begin_stream(inflater);
    return result < 0 ? gs_fail(err, GS_BAD_INPUT, "%s", explain(result)) : GS_OK;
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
