/* Hexadecimal for ids that are written once a row, eight digits at a time in one register. */
#pragma once
#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline void gs_hex_write32(uint32_t value, char out[8])
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t digits = value;
    digits = (digits | digits << 16) & 0x0000ffff0000ffffU;
    digits = (digits | digits << 8) & 0x00ff00ff00ff00ffU;
    digits = (digits | digits << 4) & 0x0f0f0f0f0f0f0f0fU;
    uint64_t is_letter = (digits + 6 * ones) >> 4 & ones;
    uint64_t text = htobe64(digits + '0' * ones + is_letter * ('a' - '0' - 10));
    memcpy(out, &text, sizeof text);
}

/* In lower case, with leading zeros and no zero byte. */
static inline void gs_hex_write64(uint64_t value, char out[16])
{
    gs_hex_write32((uint32_t)(value >> 32), out);
    gs_hex_write32((uint32_t)value, out + 8);
}
