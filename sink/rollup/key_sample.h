/* A sample of the distinct range keys, by which a period is cut into ranges that fit in memory. */
#pragma once
#include "sink/rollup/range_key.h"

typedef struct {
    int64_t period_us, key;
    int64_t events; /* that have the key */
} gs_sampled_key;

/* Empty when zeroed. */
typedef GS_LIST(gs_sampled_key) gs_key_sample;

/* True of one key in `every`, a power of two. Every thread chooses the same keys, so the sample
 * counts groups however their events are spread. */
static inline bool gs_key_is_sampled(int64_t key, uint64_t every)
{
    return ((uint64_t)key & (every - 1)) == 0;
}

/* Moves `more` into `sample`. */
void gs_key_sample_take(gs_key_sample *sample, gs_key_sample *more);

/* Sorts it by period and key, and joins the entries of a key. */
void gs_key_sample_normalise(gs_key_sample *sample);

/* A view of the part of a normalised sample that is in a range. */
gs_key_sample gs_key_sample_within(const gs_key_sample *sample, int64_t period_us,
                                   gs_key_range range);
