/* Eight decimal digits at a time, in one word and without a branch. std::to_chars loops over pairs
 * of digits and mispredicts their number, and took 26 ns for a coordinate where this takes 15. */
#pragma once
#include <stdint.h>
#include <string.h>

#define GS_TEN_TO_THE_8 UINT32_C(100000000)

/* The digits of a value below 10^8, with leading zeros. Each is a byte from 0 to 9, and the lowest
 * byte is the first. The multiplications divide every lane of the word by 100, and then by 10. */
static inline uint64_t gs_digits_of(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32U;
    uint64_t hundreds = fours * 10486 >> 20U & 0x0000007f0000007fU;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16U;
    uint64_t tens = pairs * 103 >> 10U & 0x000f000f000f000fU;
    return tens | (pairs - 10 * tens) << 8U;
}

/* Writes the last `count` of them, from 1 to 8, and returns their end. Overwrites eight bytes. */
static inline char *gs_digits_put(char *out, uint64_t digits, unsigned count)
{
    uint64_t text = (digits | 0x3030303030303030U) >> 8 * (8 - count);
    memcpy(out, &text, sizeof text);
    return out + count;
}

/* The same for a value below 10^8, without its leading zeros. */
static inline char *gs_digits_put_number(char *out, uint32_t value)
{
    uint64_t digits = gs_digits_of(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56U) / 8;
    return gs_digits_put(out, digits, 8 - zeros);
}
