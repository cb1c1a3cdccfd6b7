/* The two shapes that Avro's binary encoding is made of: a long, and bytes after their length. */
#pragma once
#include "core/buffer.h"

enum {
    GS_AVRO_MAX_LONG_BYTES = 10
};

/* Both join the seven-bit groups of a number and return how many there were, or 0 if they cannot.
 */

/* Without a branch on the length, which in real data cannot be predicted. */
static inline size_t gs_avro_unpack_word(const char *eight_bytes, uint64_t *out)
{
    uint64_t word;
    memcpy(&word, eight_bytes, sizeof word);
    uint64_t last_bytes = ~word & 0x8080808080808080U;
    word &= last_bytes ^ (last_bytes - 1);
    word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1U;
    word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2U;
    *out = (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4U;
    return last_bytes ? (size_t)__builtin_ctzll(last_bytes) / 8 + 1 : 0;
}

static inline size_t gs_avro_unpack_bytes(gs_bytes in, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < in.size && i < GS_AVRO_MAX_LONG_BYTES; i++) {
        uint8_t byte = (uint8_t)in.data[i];
        *out |= (uint64_t)(byte & 0x7fU) << 7 * i;
        if (byte < (i < GS_AVRO_MAX_LONG_BYTES - 1 ? 0x80 : 2))
            return i + 1;
    }
    return 0;
}

/* The readers move `in` past what they read, and return false if it is cut short or malformed. */

__attribute__((always_inline)) static inline bool gs_avro_read_long(gs_bytes *in, int64_t *out)
{
    uint64_t zigzag = 0;
    size_t size = in->size >= sizeof zigzag ? gs_avro_unpack_word(in->data, &zigzag) : 0;
    if (size == 0)
        size = gs_avro_unpack_bytes(*in, &zigzag);
    *in = (gs_bytes){in->data + size, in->size - size};
    *out = (int64_t)(zigzag >> 1U ^ -(zigzag & 1U));
    return size > 0;
}

/* The same, for a long that seldom takes more than a byte: an index or a length. */
__attribute__((always_inline)) static inline bool gs_avro_read_small(gs_bytes *in, int64_t *out)
{
    if (in->size == 0 || in->data[0] & 0x81)
        return gs_avro_read_long(in, out);
    *out = in->data[0] / 2;
    *in = (gs_bytes){in->data + 1, in->size - 1};
    return true;
}

static inline bool gs_avro_read_fixed(gs_bytes *in, size_t size, gs_bytes *out)
{
    if (size > in->size)
        return false;
    *out = (gs_bytes){in->data, size};
    *in = (gs_bytes){in->data + size, in->size - size};
    return true;
}

static inline bool gs_avro_read_bytes(gs_bytes *in, gs_bytes *out)
{
    int64_t size;
    return gs_avro_read_long(in, &size) && gs_avro_read_fixed(in, (size_t)size, out);
}

/* How many items the next block of an array or a map holds; 0 ends them. */
static inline bool gs_avro_read_count(gs_bytes *in, uint64_t *out)
{
    int64_t count, size;
    if (!gs_avro_read_long(in, &count))
        return false;
    *out = count < 0 ? -(uint64_t)count : (uint64_t)count;
    return count >= 0 || gs_avro_read_long(in, &size);
}

static inline void gs_avro_write_long(gs_buffer *out, int64_t value)
{
    uint64_t zigzag = (uint64_t)value << 1U ^ -(uint64_t)(value < 0);
    uint8_t *next = gs_buffer_extend(out, GS_AVRO_MAX_LONG_BYTES);
    for (; zigzag >= 0x80; zigzag >>= 7U)
        *next++ = (uint8_t)(zigzag | 0x80U);
    *next++ = (uint8_t)zigzag;
    out->size = (size_t)((char *)next - out->data);
}

static inline void gs_avro_write_bytes(gs_buffer *out, gs_bytes value)
{
    gs_avro_write_long(out, (int64_t)value.size);
    gs_buffer_append(out, value.data, value.size);
}
