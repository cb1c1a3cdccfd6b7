#include "index/polygon/tile.h"

#include "core/memory.h"

#include <pthread.h>
#include <stdint.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

enum {
    LINE_BYTES = 64,
    HUGE_PAGE_BYTES = 2 << 20,
    SLAB_BYTES = 32 << 20,
    SIZES_PER_DOUBLING = 8,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GS_LIST(void *) slabs, free_blocks[64 * SIZES_PER_DOUBLING];
static char *unused;
static size_t unused_bytes;

/* Rounds `size` up to one of a few sizes, and returns which. */
static size_t size_class(size_t *size)
{
    size_t step = LINE_BYTES, doublings = 0;
    for (; *size > 2 * step * SIZES_PER_DOUBLING; step *= 2)
        doublings++;
    size_t steps = (*size + step - 1) / step;
    *size = steps * step;
    return doublings * SIZES_PER_DOUBLING + steps;
}

static char *align_up(char *address, size_t alignment)
{
    return address + -(uintptr_t)address % alignment;
}

static void *carve(size_t size)
{
    if (size > unused_bytes) {
        unused_bytes = GS_MAX(size, SLAB_BYTES);
        char *slab = gs_resize(NULL, unused_bytes + HUGE_PAGE_BYTES, 1);
        *gs_list_add(&slabs) = slab;
        unused = align_up(slab, HUGE_PAGE_BYTES);
        ASAN_POISON_MEMORY_REGION(unused, unused_bytes);
    }
    unused += size;
    unused_bytes -= size;
    return unused - size;
}

void *gs_pool_take(size_t size)
{
    size_t rounded = size, class = size_class(&rounded);
    pthread_mutex_lock(&lock);
    void *block = free_blocks[class].count > 0
                      ? free_blocks[class].items[--free_blocks[class].count]
                      : carve(rounded);
    pthread_mutex_unlock(&lock);
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

void gs_pool_give_back(void *block, size_t size)
{
    size_t class = size_class(&size);
    ASAN_POISON_MEMORY_REGION(block, size);
    pthread_mutex_lock(&lock);
    *gs_list_add(&free_blocks[class]) = block;
    pthread_mutex_unlock(&lock);
}
