#include "core/radix.h"

#include <stdbool.h>
#include <string.h>

enum {
    INSERTION_LIMIT = 24,
    MAX_DIGIT_BITS = 11,
    LINE_ENTRIES = 6, /* just over a cache line */
};

gs_radix_entry *gs_radix_entries(size_t count)
{
    return gs_resize(NULL, count + LINE_ENTRIES, sizeof(gs_radix_entry));
}

static void insertion_sort(const gs_radix_entry *from, gs_radix_entry *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gs_radix_entry next = from[i];
        size_t place = i;
        for (; place > 0 && to[place - 1].word > next.word; place--)
            to[place] = to[place - 1];
        to[place] = next;
    }
}

/* Highest digit first, and each digit spans just the range of the words at hand, so that neither
 * the gaps between grid codes nor hot spots cost passes. */
void gs_radix_sort(gs_radix_entry *entries, gs_radix_entry *spare, size_t count)
{
    if (count <= INSERTION_LIMIT) {
        insertion_sort(entries, entries, count);
        return;
    }
    uint64_t least = entries[0].word, most = least;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        sorted &= entries[i].word >= most;
        least = GS_MIN(least, entries[i].word);
        most = GS_MAX(most, entries[i].word);
    }
    if (sorted)
        return;

    int digit_bits = GS_MIN(64 - __builtin_clzll(count), MAX_DIGIT_BITS);
    int shift = GS_MAX(64 - __builtin_clzll(most - least) - digit_bits, 0);
    size_t buckets = ((most - least) >> shift) + 1;
    uint32_t ends[(1U << MAX_DIGIT_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[((entries[i].word - least) >> shift) + 1]++;
    for (size_t i = 1; i < buckets; i++)
        ends[i] += ends[i - 1];
    for (size_t i = 0; i < count; i++) {
        gs_radix_entry *place = &spare[ends[(entries[i].word - least) >> shift]++];
        __builtin_prefetch(place + LINE_ENTRIES, 1);
        *place = entries[i];
    }

    /* One insertion sort over everything then finishes all the small buckets. */
    for (size_t i = 0, start = 0; i < buckets && shift > 0; start = ends[i++])
        if (ends[i] - start > INSERTION_LIMIT)
            gs_radix_sort(spare + start, entries + start, ends[i] - start);
    insertion_sort(spare, entries, count);
}
