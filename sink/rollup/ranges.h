/* Cuts the ranges that have new events into ones whose groups fit in memory. */
#pragma once
#include "sink/rollup/shuffle.h"

typedef struct {
    int64_t period_us;
    gs_key_range keys;
    const gs_stored_file *stored; /* the file that owns these keys, or NULL */
} gs_merge_range;

typedef GS_LIST(gs_merge_range) gs_merge_ranges;

typedef struct {
    const gs_bound_spec *spec;
    size_t memory_bytes; /* for one range */
    size_t threads;
} gs_range_budget;

/* One key in so many is to be sampled. */
uint64_t gs_ranges_sample_every(gs_range_budget budget);

/* Whether a stored file takes well over a range's memory by itself, so that its own keys must be
 * sampled. */
bool gs_stored_file_is_full(gs_range_budget budget, const gs_stored_file *stored);

/* Sorts them by period and key, and drops repeats. */
void gs_touched_ranges_normalise(gs_touched_ranges *touched);

/* Both lists are normalised. The caller frees the result's items. */
gs_merge_ranges gs_ranges_cut(gs_range_budget budget, const gs_touched_ranges *touched,
                              const gs_key_sample *sample);
