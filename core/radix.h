/* A stable sort of rows by one 64-bit word each. */
#pragma once
#include "core/memory.h"

#include <stdint.h>

/* Packed, since the time goes in moving them. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} gs_radix_entry;

/* Room for `count` entries, which are not yet initialised. */
gs_radix_entry *gs_radix_entries(size_t count) GS_ALLOCATES;

/* Both arrays come from gs_radix_entries, and `spare` is overwritten. */
void gs_radix_sort(gs_radix_entry *entries, gs_radix_entry *spare, size_t count);
