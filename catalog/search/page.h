/* A page of results, as a back end fills it. */
#pragma once
#include "catalog/search/search.h"

#define GS_WRONG_TOKEN "the token is not one that this search gave"

enum {
    GS_MAX_SORT_KEYS = 8,
    GS_TIE_KEYS = 3,
};

typedef struct {
    const char *name; /* without "properties." */
    bool is_descending;
} gs_sort_field;

/* Records are in order of rank, and then of the keys. Those include "datetime", "id" and
 * "collection", so no two records tie. A record's place is a JSON array: its rank, and then its
 * value for each key. A page's token is the place of its last record. */
typedef struct gs_pager {
    gs_sort_field keys[GS_MAX_SORT_KEYS + GS_TIE_KEYS];
    size_t key_count, limit;
    json_t *after; /* the place that the page follows, or NULL */

    gs_search_page *page;
    json_t *last;
    size_t bytes;
} gs_pager;

/* Call on finding another match. False if the page is full, and then it gets its token. */
bool gs_pager_has_room(gs_pager *pager);

/* Takes `place`. */
void gs_pager_add(gs_pager *pager, json_t *place, gs_bytes document);

/* How many more records the page may take. */
static inline size_t gs_pager_room(const gs_pager *pager)
{
    return pager->limit - json_array_size(pager->page->records);
}

/* The rank at which the page starts. */
static inline size_t gs_pager_first_rank(const gs_pager *pager)
{
    return (size_t)json_integer_value(json_array_get(pager->after, 0));
}
