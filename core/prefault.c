#include "core/prefault.h"

#include "core/thread.h"

#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
    STEPS = 8,
    POPULATE_WRITE = 23, /* Linux 5.14 has it; an older one refuses, and nothing is lost */
};

static void free_ranges(gs_memory_ranges *ranges)
{
    free(ranges->items);
    free(ranges);
}

static void *populate(void *context)
{
    gs_memory_ranges *ranges = context;
    for (size_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < ranges->count; i++) {
            size_t size = ranges->items[i].size / STEPS;
            const char *start = ranges->items[i].data + step * size;
            madvise((char *)start - (uintptr_t)start % PAGE_BYTES, size, POPULATE_WRITE);
        }
    }
    free_ranges(ranges);
    return NULL;
}

void gs_prefault(gs_memory_ranges ranges)
{
    gs_memory_ranges *job = gs_alloc(1, sizeof *job);
    *job = ranges;
    gs_thread thread;
    if (gs_thread_start(&thread, populate, job, &(gs_error){0}) == GS_OK)
        pthread_detach(thread.id);
    else
        free_ranges(job);
}
