/* Z-order: two 32-bit words in one, bit by bit. */
#pragma once
#include <stdint.h>

static inline uint64_t gs_spread_bits(uint32_t word)
{
    uint64_t bits = word;
    bits = (bits | bits << 16) & 0x0000ffff0000ffffU;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ffU;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0fU;
    bits = (bits | bits << 2) & 0x3333333333333333U;
    return (bits | bits << 1) & 0x5555555555555555U;
}

static inline uint64_t gs_interleave(uint32_t odd, uint32_t even)
{
    return gs_spread_bits(odd) << 1 | gs_spread_bits(even);
}

static inline uint32_t gs_even_bits(uint64_t bits)
{
    bits &= 0x5555555555555555U;
    bits = (bits | bits >> 1) & 0x3333333333333333U;
    bits = (bits | bits >> 2) & 0x0f0f0f0f0f0f0f0fU;
    bits = (bits | bits >> 4) & 0x00ff00ff00ff00ffU;
    bits = (bits | bits >> 8) & 0x0000ffff0000ffffU;
    return (uint32_t)(bits | bits >> 16);
}
