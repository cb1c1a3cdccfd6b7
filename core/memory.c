#include "core/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
    LARGE_BYTES = 4 << 20
};

/* Two threads that write to one cache line must take turns, and tcmalloc gives neighbouring small
 * blocks to different threads. It starts a block on a line if the size is a number of whole lines.
 * AddressSanitizer needs the true size to see an overrun. */
#ifdef __SANITIZE_ADDRESS__
#define GRAIN_BYTES 1
#else
#define GRAIN_BYTES 64
#endif

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("geosluice: out of memory; a restart resumes from the last commit\n", stderr);
        abort();
    }
    return memory;
}

/* A size that overflows becomes one that the allocator refuses. */
static size_t block_size(size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX - GRAIN_BYTES)
        return PTRDIFF_MAX;
    return (GS_MAX(size, 1) + GRAIN_BYTES - 1) / GRAIN_BYTES * GRAIN_BYTES;
}

/* Sorting and look-ups jump all over large blocks, and would miss the TLB at every step. The advice
 * covers the whole block, since a mapping that is advised in part can no longer grow in place. */
static void *prefer_huge_pages(void *memory, size_t size)
{
    if (size >= LARGE_BYTES) {
        size_t lead = (uintptr_t)memory % PAGE_BYTES;
        madvise((char *)memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *gs_alloc(size_t count, size_t item_size)
{
    return or_abort(calloc(1, block_size(count, item_size)));
}

/* tcmalloc's realloc keeps the pages of the block that it leaves, so a buffer that grew by doubling
 * would hold twice its size for good. This gives them back as it copies them. */
static void *move_large(char *old, size_t old_size, size_t size)
{
    char *moved = prefer_huge_pages(or_abort(malloc(size)), size);
    size_t done = -(uintptr_t)old % PAGE_BYTES;
    memcpy(moved, old, done);
    for (; old_size - done >= LARGE_BYTES; done += LARGE_BYTES) {
        memcpy(moved + done, old + done, LARGE_BYTES);
        madvise(old + done, LARGE_BYTES, MADV_DONTNEED);
    }
    memcpy(moved + done, old + done, old_size - done);
    free(old);
    return moved;
}

void *gs_resize(void *items, size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size),
           old_size = items && size > LARGE_BYTES ? malloc_usable_size(items) : 0;
    if (old_size > LARGE_BYTES && size > old_size)
        return move_large(items, old_size, size);
    return prefer_huge_pages(or_abort(realloc(items, size)), size);
}

char *gs_strdup(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *gs_strndup(const char *text, size_t size)
{
    return or_abort(strndup(size ? text : "", size));
}

char *gs_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(size < 0 ? NULL : text);
}

void gs_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

void gs_strings_add(gs_strings *strings, const char *text)
{
    char *copy = gs_strdup(text);
    *gs_list_add(strings) = copy;
}

void gs_strings_free(gs_strings *strings)
{
    gs_list_free_pointers(strings, free);
}

bool gs_strings_contain(const gs_strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], text) == 0)
            return true;
    return false;
}

bool gs_strings_contain_any_case(const gs_strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++)
        if (strcasecmp(strings->items[i], text) == 0)
            return true;
    return false;
}

int gs_compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void gs_strings_sort_unique(gs_strings *strings)
{
    gs_list_sort(strings, gs_compare_strings);
    size_t kept = 0;
    for (size_t i = 0; i < strings->count; i++) {
        if (kept > 0 && strcmp(strings->items[i], strings->items[kept - 1]) == 0)
            free(strings->items[i]);
        else
            strings->items[kept++] = strings->items[i];
    }
    strings->count = kept;
}
