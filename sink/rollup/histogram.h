/* A histogram for each of many groups. Only the bins that are not empty take memory. */
#pragma once
#include "core/column.h"

typedef struct gs_histograms gs_histograms;

gs_histograms *gs_histograms_new(double bin_width);
void gs_histograms_free(gs_histograms *histograms);

/* Both take the number of each row's group. A NaN is no value; `maps` is a column of the kind that
 * gs_histograms_as_maps makes. */
void gs_histograms_add_values(gs_histograms *histograms, const double *values,
                              const uint32_t *groups, size_t count);
void gs_histograms_add_maps(gs_histograms *histograms, const gs_column *maps,
                            const uint32_t *groups);

/* A row for each group: a map from bins' lower edges, in ascending order, to their counts. */
gs_column gs_histograms_as_maps(gs_histograms *histograms, const char *name, size_t group_count);

/* The lower edge of the bin that holds a percentile, by nearest rank. NaN for an empty row. */
double gs_histogram_percentile(const gs_column *maps, size_t row, int percentile);
