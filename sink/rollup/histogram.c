#include "sink/rollup/histogram.h"

#include "sink/rollup/groups.h"
#include "sink/sort.h"

#include <math.h>

/* Lets 0.3 begin a bin of width 0.1, though neither is a double. */
#define EDGE_TOLERANCE 1e-9

enum {
    GROUP,
    EDGE,
};

struct gs_histograms {
    double bin_width;
    gs_groups *bins;
    GS_LIST(int64_t) counts; /* one a bin */
    gs_batch pending;        /* the group and the edge of what is being added */
};

gs_histograms *gs_histograms_new(double bin_width)
{
    gs_histograms *histograms = gs_alloc(1, sizeof *histograms);
    histograms->bin_width = bin_width;
    gs_batch_add(&histograms->pending, "group", GS_INT32);
    gs_batch_add(&histograms->pending, "edge", GS_FLOAT64);
    histograms->bins = gs_groups_new(&histograms->pending);
    return histograms;
}

void gs_histograms_free(gs_histograms *histograms)
{
    if (!histograms)
        return;
    gs_groups_free(histograms->bins);
    free(histograms->counts.items);
    gs_batch_free(&histograms->pending);
    free(histograms);
}

static void add_pending(gs_batch *pending, uint32_t group, double edge)
{
    gs_column_add_int32(&pending->columns.items[GROUP], (int32_t)group);
    gs_column_add_double(&pending->columns.items[EDGE], edge);
    pending->rows++;
}

/* With NULL `counts`, each counts once. */
static void count_pending(gs_histograms *histograms, const int64_t *counts)
{
    uint32_t *bins = gs_resize(NULL, histograms->pending.rows, sizeof *bins);
    gs_groups_find(histograms->bins, &histograms->pending, bins);
    for (size_t i = 0; i < histograms->pending.rows; i++) {
        if (bins[i] == histograms->counts.count)
            *gs_list_add(&histograms->counts) = 0;
        histograms->counts.items[bins[i]] += counts ? counts[i] : 1;
    }
    free(bins);
    gs_batch_truncate(&histograms->pending, 0);
}

static double lower_edge(double value, double width)
{
    double bin = floor(value / width + EDGE_TOLERANCE);
    return width < 1 ? bin / (1 / width) : bin * width;
}

void gs_histograms_add_values(gs_histograms *histograms, const double *values,
                              const uint32_t *groups, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            add_pending(&histograms->pending, groups[i],
                        lower_edge(values[i], histograms->bin_width));
    count_pending(histograms, NULL);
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
            add_pending(&histograms->pending, groups[row], edges_of(maps)[i]);
    count_pending(histograms, counts_of(maps) + offsets[0]);
}

gs_column gs_histograms_as_maps(const gs_histograms *histograms, const char *name,
                                size_t group_count)
{
    const gs_batch *bins = gs_groups_keys(histograms->bins);
    const gs_column *keys = bins->columns.items;
    char *names[] = {keys[GROUP].name, keys[EDGE].name};
    uint32_t *order =
        gs_sorted_order(bins, &(gs_strings){.items = names, .count = GS_COUNT(names)});

    gs_column maps = gs_column_new(name, gs_type_of(GS_MAP));
    gs_columns_add(&maps.children, gs_column_new("key", gs_type_of(GS_FLOAT64)))->required = true;
    gs_columns_add(&maps.children, gs_column_new("value", gs_type_of(GS_INT64)));
    const uint32_t *groups = gs_column_values(&keys[GROUP], uint32_t);
    for (size_t group = 0, i = 0; group < group_count; group++) {
        for (; i < bins->rows && groups[order[i]] == group; i++) {
            gs_column_add_double(&maps.children.items[0],
                                 gs_column_values(&keys[EDGE], double)[order[i]]);
            gs_column_add_int64(&maps.children.items[1], histograms->counts.items[order[i]]);
        }
        gs_column_end_row(&maps);
    }
    free(order);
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
