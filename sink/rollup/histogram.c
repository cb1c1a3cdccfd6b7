/* Values are appended as bins of their own. Whenever the list has doubled, it is sorted by group
 * and edge, and equal bins are joined. That costs less than looking each value's bin up. */
#include "sink/rollup/histogram.h"

#include "core/vectors.h"

#include <math.h>

/* Lets 0.3 begin a bin of width 0.1, though neither is a double. */
#define EDGE_TOLERANCE 1e-9
/* Up to so many widths from zero, a bin's number can be told from its edge. */
#define FURTHEST_COUNTED_BIN 1e12

enum {
    FEWEST_TO_JOIN = 1 << 18,
    MOST_COUNTED_BINS = 256,
};

typedef struct __attribute__((packed, aligned(4))) {
    double edge;
    int64_t count;
    uint32_t group;
} bin;

struct gs_histograms {
    double bin_width;
    GS_LIST(bin) bins;
    size_t joined; /* so many of the bins are in order, and distinct */
};

gs_histograms *gs_histograms_new(double bin_width)
{
    gs_histograms *histograms = gs_alloc(1, sizeof *histograms);
    histograms->bin_width = bin_width;
    return histograms;
}

void gs_histograms_free(gs_histograms *histograms)
{
    if (histograms)
        free(histograms->bins.items);
    free(histograms);
}

/* ---- Joining equal bins ---- */

static int compare_edges(const void *a, const void *b)
{
    return GS_COMPARE(((const bin *)a)->edge, ((const bin *)b)->edge);
}

/* Both write one group's distinct bins to `to`, in order, and return their number. `to` may
 * be `from`, or lie before it. */
static size_t join_by_sorting(bin *from, size_t count, bin *to)
{
    gs_sort(from, count, sizeof *from, compare_edges);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct > 0 && to[distinct - 1].edge == from[i].edge)
            to[distinct - 1].count += from[i].count;
        else
            to[distinct++] = from[i];
    }
    return distinct;
}

/* Most KPIs span few bins, which can then be counted in an array. */
static size_t join_group(bin *from, size_t count, double bins_a_unit, bin *to)
{
    if (count < 2) {
        memmove(to, from, count * sizeof *to);
        return count;
    }
    double least = from[0].edge, most = least;
    for (size_t i = 1; i < count; i++) {
        least = GS_MIN(least, from[i].edge);
        most = GS_MAX(most, from[i].edge);
    }
    double span = (most - least) * bins_a_unit + 1.5;
    if (!(span < MOST_COUNTED_BINS && fabs(least) * bins_a_unit < FURTHEST_COUNTED_BIN))
        return join_by_sorting(from, count, to);

    struct {
        double edge;
        int64_t count;
    } counted[MOST_COUNTED_BINS];
    memset(counted, 0, (size_t)span * sizeof *counted);
    for (size_t i = 0; i < count; i++) {
        /* It is not negative, so the cast rounds down. NOLINTNEXTLINE(bugprone-incorrect-roundings)
         */
        int place = (int)((from[i].edge - least) * bins_a_unit + 0.5);
        counted[place].edge = from[i].edge;
        counted[place].count += from[i].count;
    }
    /* Which places are empty cannot be predicted. The last never is, so nothing goes past it. */
    uint32_t group = from->group;
    size_t distinct = 0;
    for (size_t place = 0; place < (size_t)span; place++) {
        to[distinct] = (bin){counted[place].edge, counted[place].count, group};
        distinct += counted[place].count > 0;
    }
    return distinct;
}

/* A counting sort. The caller frees the result. */
static bin *sort_by_group(const bin *bins, size_t count)
{
    size_t group_count = 0;
    for (size_t i = 0; i < count; i++)
        group_count = GS_MAX(group_count, (size_t)bins[i].group + 1);
    uint32_t *ends = gs_alloc(group_count + 1, sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[bins[i].group + 1]++;
    for (size_t group = 1; group < group_count; group++)
        ends[group] += ends[group - 1];
    bin *sorted = gs_resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[ends[bins[i].group]++] = bins[i];
    free(ends);
    return sorted;
}

/* Sorted events come a group at a time. Their bins need no sorting, and leave earlier ones alone.
 */
static void join(gs_histograms *histograms)
{
    bin *bins = histograms->bins.items;
    size_t count = histograms->bins.count, kept = histograms->joined;
    uint32_t least_group = UINT32_MAX;
    bool is_by_group = true;
    for (size_t i = kept; i < count; i++) {
        least_group = GS_MIN(least_group, bins[i].group);
        is_by_group &= i == 0 || bins[i - 1].group <= bins[i].group;
    }
    while (kept > 0 && bins[kept - 1].group >= least_group)
        kept--;
    if (kept == count)
        return;

    count -= kept;
    bin *sorted = is_by_group ? NULL : sort_by_group(bins + kept, count),
        *from = sorted ? sorted : bins + kept;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && from[end].group == from[first].group)
            end++;
        kept += join_group(from + first, end - first, 1 / histograms->bin_width, bins + kept);
    }
    histograms->joined = histograms->bins.count = kept;
    free(sorted);
}

static void join_if_doubled(gs_histograms *histograms)
{
    if (histograms->bins.count >= GS_MAX(2 * histograms->joined, (size_t)FEWEST_TO_JOIN))
        join(histograms);
}

/* ---- Values and maps ---- */

GS_INLINED double lower_edge(double value, double width)
{
    double number = floor(value / width + EDGE_TOLERANCE);
    return width < 1 ? number / (1 / width) : number * width;
}

GS_VECTORISED void gs_histograms_add_values(gs_histograms *histograms, const double *values,
                                            const uint32_t *groups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            *gs_list_add(&histograms->bins) =
                (bin){lower_edge(values[i], histograms->bin_width), 1, groups[i]};
    join_if_doubled(histograms);
}

static const double *edges_of(const gs_column *maps)
{
    return gs_column_values(&maps->children.items[0], double);
}

static const int64_t *counts_of(const gs_column *maps)
{
    return gs_column_values(&maps->children.items[1], int64_t);
}

void gs_histograms_add_maps(gs_histograms *histograms, const gs_column *maps,
                            const uint32_t *groups)
{
    const int32_t *offsets = gs_column_offsets(maps);
    for (size_t row = 0; row < maps->rows; row++)
        for (int32_t i = offsets[row]; i < offsets[row + 1]; i++)
            *gs_list_add(&histograms->bins) =
                (bin){edges_of(maps)[i], counts_of(maps)[i], groups[row]};
    join_if_doubled(histograms);
}

gs_column gs_histograms_as_maps(gs_histograms *histograms, const char *name, size_t group_count)
{
    join(histograms);
    const bin *bins = histograms->bins.items;
    size_t count = histograms->bins.count;
    gs_column maps = gs_column_new(name, gs_type_of(GS_MAP));
    gs_columns_add(&maps.children, gs_column_new("key", gs_type_of(GS_FLOAT64)))->required = true;
    gs_columns_add(&maps.children, gs_column_new("value", gs_type_of(GS_INT64)));
    double *edges = gs_column_extend(&maps.children.items[0], count);
    int64_t *counts = gs_column_extend(&maps.children.items[1], count);
    int32_t *ends = gs_buffer_extend(&maps.offsets, group_count * sizeof *ends);
    for (size_t group = 0, i = 0; group < group_count; group++) {
        for (; i < count && bins[i].group == group; i++) {
            edges[i] = bins[i].edge;
            counts[i] = bins[i].count;
        }
        ends[group] = (int32_t)i;
    }
    maps.rows = group_count;
    return maps;
}

double gs_histogram_percentile(const gs_column *maps, size_t row, int percentile)
{
    const int32_t *offsets = gs_column_offsets(maps);
    int64_t total = 0, seen = 0;
    for (int32_t i = offsets[row]; i < offsets[row + 1]; i++)
        total += counts_of(maps)[i];
    for (int32_t i = offsets[row]; i < offsets[row + 1]; i++) {
        seen += counts_of(maps)[i];
        if (100 * seen >= percentile * total)
            return edges_of(maps)[i];
    }
    return NAN;
}
