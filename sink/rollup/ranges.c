#include "sink/rollup/ranges.h"

enum {
    SAMPLES_A_RANGE = 64,
    SMALLEST_SHARE = 8, /* of the memory, for a range that is cut only to occupy a thread */
    MEMORY_A_STORED_BYTE = 2,
};

uint64_t gs_ranges_sample_every(gs_range_budget budget)
{
    size_t fewest_groups = budget.memory_bytes / gs_aggregates_group_bytes(budget.spec, INT64_MAX);
    uint64_t every = 1;
    while (2 * every * SAMPLES_A_RANGE <= fewest_groups)
        every *= 2;
    return every;
}

/* The file's size stands in for the bins of its histograms. */
static size_t stored_bytes(gs_range_budget budget, const gs_stored_file *stored)
{
    return (size_t)gs_data_file_rows(stored->file) * gs_aggregates_group_bytes(budget.spec, 0) +
           (size_t)gs_data_file_size(stored->file) * MEMORY_A_STORED_BYTE;
}

bool gs_stored_file_is_full(gs_range_budget budget, const gs_stored_file *stored)
{
    return stored_bytes(budget, stored) > budget.memory_bytes / 2 * 3;
}

static int compare_touched(const void *a, const void *b)
{
    const gs_touched_range *left = a, *right = b;
    if (left->period_us != right->period_us || !left->stored)
        return GS_COMPARE(left->period_us, right->period_us);
    return GS_COMPARE(left->stored, right->stored);
}

void gs_touched_ranges_normalise(gs_touched_ranges *touched)
{
    gs_list_sort(touched, compare_touched);
    size_t kept = 0;
    for (size_t i = 0; i < touched->count; i++)
        if (kept == 0 || compare_touched(&touched->items[kept - 1], &touched->items[i]) != 0)
            touched->items[kept++] = touched->items[i];
    touched->count = kept;
}

typedef struct {
    gs_merge_range whole;
    gs_key_sample sample;
    size_t sampled_bytes, bytes; /* of the sampled groups, and of all */
} weighed_range;

static weighed_range weigh(gs_range_budget budget, gs_touched_range touched,
                           const gs_key_sample *sample)
{
    gs_key_range keys = touched.stored ? touched.stored->owned : GS_ALL_KEYS;
    weighed_range range = {{touched.period_us, keys, touched.stored},
                           .sample = gs_key_sample_within(sample, touched.period_us, keys)};
    for (size_t i = 0; i < range.sample.count; i++)
        range.sampled_bytes += gs_aggregates_group_bytes(budget.spec, range.sample.items[i].events);
    range.bytes = range.sampled_bytes * gs_ranges_sample_every(budget);
    /* A full file is in the sample. Any other may or may not have the same groups as the events. */
    if (touched.stored)
        range.bytes = gs_stored_file_is_full(budget, touched.stored)
                          ? GS_MAX(range.bytes, stored_bytes(budget, touched.stored))
                          : range.bytes + stored_bytes(budget, touched.stored);
    return range;
}

static void cut(const gs_bound_spec *spec, weighed_range range, size_t most_bytes,
                gs_merge_ranges *out)
{
    size_t parts = range.bytes / most_bytes + 1, before_bytes = 0, made = 1;
    gs_merge_range rest = range.whole;
    for (size_t i = 0; i < range.sample.count; i++) {
        gs_sampled_key next = range.sample.items[i];
        if (before_bytes * parts >= made * range.sampled_bytes) {
            gs_merge_range *part = gs_list_add(out);
            *part = rest;
            part->keys.last = next.key - 1;
            rest.keys.first = next.key;
            made++;
        }
        before_bytes += gs_aggregates_group_bytes(spec, next.events);
    }
    *gs_list_add(out) = rest;
}

gs_merge_ranges gs_ranges_cut(gs_range_budget budget, const gs_touched_ranges *touched,
                              const gs_key_sample *sample)
{
    size_t total_bytes = 0;
    for (size_t i = 0; i < touched->count; i++)
        total_bytes += weigh(budget, touched->items[i], sample).bytes;
    size_t thread_bytes =
        GS_MAX(total_bytes / budget.threads + 1, budget.memory_bytes / SMALLEST_SHARE);
    gs_merge_ranges ranges = {0};
    for (size_t i = 0; i < touched->count; i++)
        cut(budget.spec, weigh(budget, touched->items[i], sample),
            GS_MIN(thread_bytes, budget.memory_bytes), &ranges);
    return ranges;
}
