/* The first touch of a page makes the kernel clear it, and in a virtual machine the host find it.
 */
#pragma once
#include "core/buffer.h"

typedef GS_LIST(gs_bytes) gs_memory_ranges;

/* Has another thread pay for that, a step of each range in turn. It takes the list. It neither
 * reads nor writes the memory, which may be used or freed meanwhile. */
void gs_prefault(gs_memory_ranges ranges);
