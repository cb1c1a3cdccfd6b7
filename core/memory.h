/* Allocation that does not fail: without memory the process says so and aborts. A crash loses
 * nothing, since the table is the checkpoint, and sizes that come from input are checked against
 * their limits before they get here. Release everything with free(). */
#pragma once
#include "core/status.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define GS_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
void *gs_alloc(size_t count, size_t item_size) GS_ALLOCATES;
/* Not zeroed. `items` may be NULL. */
void *gs_resize(void *items, size_t count, size_t item_size) GS_ALLOCATES;

/* A new struct of that type, with these initialisers. */
#define gs_new(type, ...) \
    memcpy(gs_resize(NULL, 1, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))

/* NULL stays NULL. */
char *gs_strdup(const char *text);
char *gs_strndup(const char *text, size_t size) GS_ALLOCATES;
char *gs_format(const char *format, ...) GS_PRINTF(1) GS_ALLOCATES;

#define GS_COUNT(array) (sizeof(array) / sizeof *(array))
#define GS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GS_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1 as the number `a` is less than, equal to or greater than `b`. */
#define GS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A growing array, empty when zeroed. */
#define GS_LIST(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Adds an item that is not yet initialised and yields its address: `*gs_list_add(&l) = item`.
 * Earlier addresses into the list go stale. */
#define gs_list_add(list)                                                          \
    ((list)->items = gs_make_room((list)->items, (list)->count, &(list)->capacity, \
                                  sizeof(__typeof__(*(list)->items))),             \
     &(list)->items[(list)->count++])

static inline void *gs_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count < 4 ? 8 : 2 * count;
    return gs_resize(items, *capacity, item_size);
}

/* Both call `release` for each item, and leave the list empty. The first passes the item's address,
 * and the second the item itself. */
#define gs_list_free(list, release) GS_LIST_FREE(list, release(&(list)->items[item]))
#define gs_list_free_pointers(list, release) GS_LIST_FREE(list, release((list)->items[item]))
#define GS_LIST_FREE(list, release_item)                    \
    do {                                                    \
        for (size_t item = 0; item < (list)->count; item++) \
            (release_item);                                 \
        free((list)->items);                                \
        memset(list, 0, sizeof *(list));                    \
    } while (0)

/* qsort, except that an empty array may be NULL. */
void gs_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *));
#define gs_list_sort(list, compare) \
    gs_sort((list)->items, (list)->count, sizeof(__typeof__(*(list)->items)), compare)

/* Owns its strings. */
typedef GS_LIST(char *) gs_strings;

void gs_strings_add(gs_strings *strings, const char *text);
void gs_strings_free(gs_strings *strings);
bool gs_strings_contain(const gs_strings *strings, const char *text);
bool gs_strings_contain_any_case(const gs_strings *strings, const char *text);
/* For sorting and searching arrays of strings. */
int gs_compare_strings(const void *a, const void *b);
/* Sorts as strcmp does, and drops repeats. */
void gs_strings_sort_unique(gs_strings *strings);
