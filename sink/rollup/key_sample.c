#include "sink/rollup/key_sample.h"

void gs_key_sample_take(gs_key_sample *sample, gs_key_sample *more)
{
    for (size_t i = 0; i < more->count; i++)
        *gs_list_add(sample) = more->items[i];
    free(more->items);
    *more = (gs_key_sample){0};
}

static int compare_keys(const void *a, const void *b)
{
    const gs_sampled_key *left = a, *right = b;
    return left->period_us != right->period_us ? GS_COMPARE(left->period_us, right->period_us)
                                               : GS_COMPARE(left->key, right->key);
}

void gs_key_sample_normalise(gs_key_sample *sample)
{
    gs_list_sort(sample, compare_keys);
    size_t kept = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (kept > 0 && compare_keys(&sample->items[kept - 1], &sample->items[i]) == 0)
            sample->items[kept - 1].events += sample->items[i].events;
        else
            sample->items[kept++] = sample->items[i];
    }
    sample->count = kept;
}

static size_t count_up_to(const gs_key_sample *sample, gs_sampled_key last)
{
    size_t low = 0, high = sample->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_keys(&sample->items[middle], &last) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gs_key_sample gs_key_sample_within(const gs_key_sample *sample, int64_t period_us,
                                   gs_key_range range)
{
    size_t first = count_up_to(sample, (gs_sampled_key){period_us, range.first - 1, 0}),
           end = count_up_to(sample, (gs_sampled_key){period_us, range.last, 0});
    return (gs_key_sample){.items = first < end ? sample->items + first : NULL,
                           .count = end - first};
}
