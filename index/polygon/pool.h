/* Memory for tiles, on huge pages where the kernel offers them: look-ups land all over the index,
 * and with small pages most of them would miss the TLB as well as the cache. */
#pragma once
#include <stddef.h>

/* Aligned to a cache line. */
void *gs_pool_take(size_t size);

/* The memory is kept for later tiles, not returned to the system. */
void gs_pool_give_back(void *block, size_t size);
