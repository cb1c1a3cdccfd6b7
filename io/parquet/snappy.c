#include "io/parquet/snappy.h"

#include <snappy-c.h>

enum {
    SAMPLE_BYTES = 2048,
    LONG_BYTES = 8,
    MIN_COPY_BYTES = 4,
};

/* The fraction of its size that a page must shrink to, for each method to be worth its time. */
static const double library_share = 0.7, longs_share = 0.9;

void gs_parquet_append_varint(gs_buffer *out, size_t number)
{
    for (; number >= 0x80; number >>= 7U)
        gs_buffer_append(out, &(uint8_t){(uint8_t)(number | 0x80U)}, 1);
    gs_buffer_append(out, &(uint8_t){(uint8_t)number}, 1);
}

/* Starts a stream for `page`, whose first `size` bytes are to follow as they are. */
static void open_stream(gs_buffer *out, gs_bytes page, size_t size)
{
    out->size = 0;
    gs_parquet_append_varint(out, page.size);
    gs_buffer_append(out, "\xfc", 1); /* a literal whose size - 1 follows in four bytes */
    gs_buffer_append(out, &(uint32_t){(uint32_t)size - 1}, sizeof(uint32_t));
}

/* Times, offsets, ids and sorted codes share their high bytes with the value before. So each is a
 * literal of the low bytes and a copy of the others, and there is no match to search for. */
static bool compress_longs(gs_buffer *out, gs_bytes page, size_t count)
{
    size_t start = page.size - (count - 1) * LONG_BYTES;
    open_stream(out, page, start);
    gs_buffer_append(out, page.data, start);
    gs_buffer_reserve(out, count * (LONG_BYTES + 1));
    uint8_t *at = (uint8_t *)out->data + out->size;
    for (const char *next = page.data + start; next < page.data + page.size; next += LONG_BYTES) {
        uint64_t before, value;
        memcpy(&before, next - LONG_BYTES, LONG_BYTES);
        memcpy(&value, next, LONG_BYTES);
        size_t shared = (size_t)__builtin_clzll((before ^ value) | 1U) / 8 + (before == value);
        size_t copied = shared < MIN_COPY_BYTES ? 0 : shared, literal = LONG_BYTES - copied;
        /* Both are written, and one that is not needed is written over. */
        at[0] = (uint8_t)((literal - 1) << 2U);
        memcpy(at + 1, &value, LONG_BYTES);
        at += literal + (literal > 0);
        at[0] = (uint8_t)((copied - MIN_COPY_BYTES) << 2U | 1U);
        at[1] = LONG_BYTES;
        at += 2 * (size_t)(copied > 0);
    }
    out->size = (size_t)((char *)at - out->data);
    return (double)out->size <= longs_share * (double)page.size;
}

static bool compress_with_library(gs_buffer *out, gs_bytes bytes)
{
    out->size = 0;
    gs_buffer_extend(out, snappy_max_compressed_length(bytes.size));
    snappy_compress(bytes.data, bytes.size, out->data, &out->size);
    return (double)out->size <= library_share * (double)bytes.size;
}

static bool shrinks(gs_buffer *room, gs_bytes page)
{
    return page.size <= 2 * SAMPLE_BYTES ||
           compress_with_library(room, (gs_bytes){page.data + page.size / 2, SAMPLE_BYTES});
}

gs_bytes gs_parquet_snappy(gs_buffer *padded, size_t long_count, gs_buffer *room)
{
    char *start = padded->data + GS_PARQUET_PAGE_HEADROOM;
    gs_bytes page = {start, padded->size - GS_PARQUET_PAGE_HEADROOM};
    if (long_count > 0 && compress_longs(room, page, long_count))
        return gs_buffer_bytes(room);
    if (shrinks(room, page)) {
        compress_with_library(room, page);
        return gs_buffer_bytes(room);
    }
    open_stream(room, page, page.size);
    return (gs_bytes){memcpy(start - room->size, room->data, room->size), room->size + page.size};
}
