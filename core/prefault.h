/* Taking page faults ahead of time. The first touch of a page is slow: the kernel must clear it,
 * and in a virtual machine the host must supply it. */
#pragma once
#include "core/buffer.h"

typedef GS_LIST(gs_bytes) gs_memory_ranges;

/* Faults the pages in on another thread, a step of each range in turn. It takes the list. It
 * neither reads nor writes the memory, which may be used or freed meanwhile. */
void gs_prefault(gs_memory_ranges ranges);
