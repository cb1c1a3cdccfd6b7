/* The statistics of one KPI (count, sum, min, max, means, percentiles) for each group of a rollup.
 * A new statistic needs a member of `statistics` in kpi.c, a rule in `merge`, and a place in each
 * of the three functions below that add values, stored statistics and columns. */
#pragma once
#include "sink/rollup/bound_spec.h"

typedef struct gs_kpi gs_kpi;

/* Borrows `bound`. */
gs_kpi *gs_kpi_new(const gs_bound_kpi *bound);
void gs_kpi_free(gs_kpi *kpi);

/* Both take the number of each row's group, and new groups come in order. NaN is no value. `rows`
 * has the columns that gs_kpi_add_columns makes. */
void gs_kpi_add_values(gs_kpi *kpi, const double *values, const uint32_t *groups, size_t count);
void gs_kpi_add_statistics(gs_kpi *kpi, const gs_batch *rows, const uint32_t *groups);

/* `out` has a row for each group. The derived columns, such as means, follow from the others. */
void gs_kpi_add_columns(gs_kpi *kpi, bool with_derived, gs_batch *out);
