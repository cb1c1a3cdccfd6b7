/* Tests of 16 bytes of text at once. Bit i of a result stands for byte i. */
#pragma once
#include "core/vectors.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    GS_MASK_BYTES = 16,
    GS_WIDE_MASK_BYTES = 64,
};

typedef uint8_t gs_byte_vector __attribute__((vector_size(GS_MASK_BYTES), aligned(1), may_alias));

GS_INLINED gs_byte_vector gs_bytes_at(const char *text)
{
    return *(const gs_byte_vector *)text;
}

/* The highest bit of each byte, which a comparison of vectors sets where it holds. */
GS_INLINED uint32_t gs_mask_of(gs_byte_vector bytes)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)bytes);
#else
    uint32_t mask = 0;
    for (unsigned i = 0; i < GS_MASK_BYTES; i++)
        mask |= (uint32_t)(bytes[i] >> 7U) << i;
    return mask;
#endif
}

GS_INLINED uint32_t gs_mask_equal(const char *text, char byte)
{
    return gs_mask_of((gs_byte_vector)(gs_bytes_at(text) == (uint8_t)byte));
}

GS_INLINED uint32_t gs_mask_between(const char *text, uint8_t lowest, uint8_t highest)
{
    return gs_mask_of((gs_byte_vector)(gs_bytes_at(text) - lowest <= (uint8_t)(highest - lowest)));
}

/* The same two for 64 bytes. */

GS_INLINED uint64_t gs_wide_mask_equal(const char *text, char byte)
{
    return gs_mask_equal(text, byte) | gs_mask_equal(text + 16, byte) << 16U |
           (uint64_t)(gs_mask_equal(text + 32, byte) | gs_mask_equal(text + 48, byte) << 16U)
               << 32U;
}

GS_INLINED uint64_t gs_wide_mask_between(const char *text, uint8_t lowest, uint8_t highest)
{
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < GS_WIDE_MASK_BYTES; at += GS_MASK_BYTES)
        mask |= (uint64_t)gs_mask_between(text + at, lowest, highest) << at;
    return mask;
}

/* The mask of the first `count` bytes. */
GS_INLINED uint64_t gs_mask_first(size_t count)
{
    return count < GS_WIDE_MASK_BYTES ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
