/* The rows that a rewriter has in memory. They stay in the batches that they came in, so that
 * adding one copies nothing, and those with the least keys can be taken out without the others. */
#pragma once
#include "sink/sort.h"

typedef struct {
    gs_batch rows;
    size_t bytes;
    int64_t least_key, greatest_key;
} gs_held_batch;

/* Empty when zeroed. All of its batches have the same columns. */
typedef struct {
    GS_LIST(gs_held_batch) batches;
    size_t bytes;
} gs_held_rows;

void gs_held_rows_free(gs_held_rows *held);

/* Takes the rows, of which there is at least one, and returns their least key. `keys` is one of
 * their columns, or NULL if every key is null. */
int64_t gs_held_rows_add(gs_held_rows *held, gs_batch *rows, const gs_column *keys);

/* The size of the batches whose keys are all less than `key`. */
size_t gs_held_rows_bytes_below(const gs_held_rows *held, int64_t key);

/* The least key below which that size is at least `bytes`, or else GS_NULL_KEY. */
int64_t gs_held_rows_key_above(const gs_held_rows *held, size_t bytes);

/* The batches that have a key up to `last_key`, as many of them as it takes to reach `bytes`. */
typedef struct {
    int64_t last_key;
    size_t bytes;
} gs_held_part;

#define GS_ALL_HELD ((gs_held_part){GS_NULL_KEY, SIZE_MAX})

/* Moves them to the end of `out`, in their order. */
void gs_held_rows_take(gs_held_rows *held, gs_held_part part, size_t threads, gs_batch *out);
