/* A multiset of rows, each kept in 16 bytes, as a hash and a count. */
#pragma once
#include "core/batch.h"

typedef struct gs_counted_row gs_counted_row;

/* Empty when zeroed. */
typedef struct {
    bool is_by_origin; /* only the source, its partition and its offset tell rows apart */
    GS_LIST(gs_counted_row) rows;
    bool is_sorted;
    gs_buffer text;
} gs_row_multiset;

/* All rows are added before any is taken, and all have the same columns. */
void gs_row_multiset_add(gs_row_multiset *set, const gs_batch *rows);

/* Removes one row that equals this one, and says whether there was any. */
bool gs_row_multiset_take(gs_row_multiset *set, const gs_batch *rows, size_t row);

/* Empties it, and frees its memory. */
void gs_row_multiset_clear(gs_row_multiset *set);
