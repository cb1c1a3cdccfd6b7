/* The numbers that text mostly holds: up to 15 digits in 16 bytes, perhaps with a minus sign and a
 * decimal point, and with no exponent or leading zero. A double holds each exactly enough to give
 * its digits back, and none is code-like (core/number.h).
 *
 * They are read without a loop over their digits, whose end the processor cannot predict. With
 * gs_number_scan, such numbers took a third of the time of a run from CSV. */
#pragma once
#include "core/buffer.h"
#include "core/byte_mask.h"

enum {
    GS_SHORT_NUMBER_DIGITS = 15
};

typedef struct {
    const char *digits;
    size_t whole, fraction; /* how many digits are before the point, and after it */
    size_t size;            /* of the whole number as written */
    bool is_negative;
} gs_short_number;

/* Reads the number that `text` starts with, as far as that is a short one. What follows is not
 * checked. `text` must lie in a gs_buffer, for the slack after it. */
GS_INLINED bool gs_short_number_scan_start(gs_bytes text, gs_short_number *out)
{
    bool is_negative = text.size > 0 && text.data[0] == '-';
    const char *digits = text.data + is_negative;
    uint32_t beyond = UINT32_MAX << GS_MIN(text.size, (size_t)GS_MASK_BYTES);
    uint32_t others = (~gs_mask_between(text.data, '0', '9') | beyond) >> is_negative;
    size_t whole = (size_t)__builtin_ctz(others), end = whole;
    if (digits[whole] == '.')
        end = (size_t)__builtin_ctz(others & (others - 1));
    size_t fraction = end - whole - (end > whole);
    *out = (gs_short_number){digits, whole, fraction, is_negative + end, is_negative};
    return whole - 1 < GS_SHORT_NUMBER_DIGITS && end != whole + 1 &&
           ((digits[0] != '0') | (whole == 1));
}

/* The same for all of `text`. */
GS_INLINED bool gs_short_number_scan(gs_bytes text, gs_short_number *out)
{
    return gs_short_number_scan_start(text, out) && out->size == text.size;
}

GS_INLINED bool gs_short_number_is_whole(const gs_short_number *number)
{
    uint32_t nonzero = ~gs_mask_equal(number->digits, '0') >> (number->whole + 1);
    return (nonzero & ((1U << number->fraction) - 1)) == 0;
}

/* All the digits as one integer, without the point and the sign. The shuffle is one instruction
 * only in a caller that is GS_VECTORISED. */
GS_INLINED int64_t gs_short_number_digits(const gs_short_number *number)
{
    size_t count = number->whole + number->fraction;
#if defined(__SSE2__) && !defined(__clang__)
    /* From index n on, `tails` selects the last n of 16 bytes, and `places` numbers those from 0.
     */
    static const char tails[] = "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                                "\17\17\17\17\17\17\17\17\17\17\17\17\17\17\17\17";
    static const char places[] = "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                                 "\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17";
    /* A place counts modulo 16, so taking 15 from it passes over the point. */
    gs_byte_vector from = gs_bytes_at(places + count) - gs_bytes_at(tails + number->fraction);
    __m128i sums = (__m128i)(__builtin_shuffle(gs_bytes_at(number->digits), from) &
                             gs_bytes_at(tails + count));
    /* Neighbouring digits are added in twos, then in fours, then in eights. */
    sums = _mm_srli_epi16(_mm_mullo_epi16(sums, _mm_set1_epi16(10 << 8 | 1)), 8);
    sums = _mm_madd_epi16(sums, _mm_set1_epi32(1 << 16 | 100));
    sums = _mm_madd_epi16(_mm_packs_epi32(sums, sums), _mm_set1_epi32(1 << 16 | 10000));
    uint64_t halves = (uint64_t)sums[0];
    return (int64_t)((halves & UINT32_MAX) * 100000000 + (halves >> 32U));
#else
    int64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value * 10 + number->digits[i + (i >= number->whole)] - '0';
    return value;
#endif
}

/* The same with the sign, which is the value of a number that has no fraction. */
GS_INLINED int64_t gs_short_number_to_int64(const gs_short_number *number)
{
    int64_t sign = -(int64_t)number->is_negative;
    return (gs_short_number_digits(number) ^ sign) - sign;
}

/* The nearest double; never -0. Both operands are exact, so the one rounding is the right one. */
GS_INLINED double gs_short_number_to_double(const gs_short_number *number)
{
    static const double powers[GS_MASK_BYTES] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    return (double)gs_short_number_to_int64(number) / powers[number->fraction % GS_MASK_BYTES];
}
