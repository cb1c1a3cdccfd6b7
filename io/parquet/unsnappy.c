#include "io/parquet/snappy.h"

#include <snappy-c.h>

enum {
    LONG_BYTES = 8,
    MAX_EXPANSION = 22, /* three bytes of a stream copy at most 64 */
};

enum {
    COPY_TAG = 1,                         /* with the size - 4 above it, and then an offset */
    SAME_LONG_TAG = 4 << 2 | COPY_TAG,    /* a copy of the whole value before */
    NEW_LONG_TAG = (LONG_BYTES - 1) << 2, /* a literal has its size - 1 there */
    LOW_BYTES_TAGS = 0x1111,              /* a bit for the literals of one to four bytes */
    OPENING_TAG = 0xfc,                   /* a literal whose size - 1 follows in four bytes */
};

static bool take_opening(gs_bytes *stream, gs_bytes *literal)
{
    uint32_t last;
    const size_t head = 1 + sizeof last;
    if (stream->size < head || (uint8_t)stream->data[0] != OPENING_TAG)
        return false;
    memcpy(&last, stream->data + 1, sizeof last);
    if (last >= stream->size - head)
        return false;
    *literal = (gs_bytes){stream->data + head, (size_t)last + 1};
    *stream = (gs_bytes){literal->data + literal->size, stream->size - head - literal->size};
    return true;
}

/* Which of a value's bytes are new is left to arithmetic, since no processor could predict it. */
static bool expand_longs(gs_bytes stream, char *to, const char *page_end)
{
    const uint8_t *at = (const uint8_t *)stream.data, *end = at + stream.size;
    uint64_t value, fresh;
    memcpy(&value, to - LONG_BYTES, LONG_BYTES);
    for (; to < page_end && at < end; to += LONG_BYTES) {
        size_t tag = *at;
        memcpy(&fresh, at + 1, LONG_BYTES);
        if (tag < 32 && (LOW_BYTES_TAGS | 1U << SAME_LONG_TAG) >> tag & 1U) {
            size_t has_literal = (tag & COPY_TAG) - 1, literal = (tag / 4 + 1) & has_literal;
            at += ((tag / 4 + 2) & has_literal) + 2;
            if (at[-2] != SAME_LONG_TAG - 4 * literal || at[-1] != LONG_BYTES)
                return false;
            value ^= (value ^ fresh) & ((UINT64_C(1) << 8 * literal) - 1);
        } else if (tag == NEW_LONG_TAG) {
            at += 1 + LONG_BYTES;
            value = fresh;
        } else {
            return false;
        }
        memcpy(to, &value, LONG_BYTES);
    }
    return to == page_end && at == end;
}

bool gs_parquet_unsnappy(gs_bytes stream, gs_buffer *room, gs_bytes *page)
{
    gs_bytes rest = stream, opening = {0};
    size_t size;
    if (!gs_parquet_take_varint(&rest, &size) || size > MAX_EXPANSION * stream.size)
        return false;
    if (take_opening(&rest, &opening) && opening.size == size && rest.size == 0) {
        *page = opening;
        return true;
    }
    room->size = 0;
    char *to = gs_buffer_extend(room, size);
    *page = gs_buffer_bytes(room);
    if (opening.size >= LONG_BYTES && opening.size < size) {
        memcpy(to, opening.data, opening.size);
        if (expand_longs(rest, to + opening.size, to + size))
            return true;
    }
    return snappy_uncompress(stream.data, stream.size, to, &size) == SNAPPY_OK;
}
