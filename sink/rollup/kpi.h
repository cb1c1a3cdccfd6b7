/* The statistics of one KPI (count, sum, min, max, means, percentiles) for each group of a rollup.
 * A new statistic needs a member of `statistics` in kpi.c, a rule in `merge`, and a place in each
 * of the three functions below that add events, stored statistics and columns. */
#pragma once
#include "sink/rollup/options.h"

typedef struct gs_kpi gs_kpi;

/* Borrows `options`. */
gs_kpi *gs_kpi_new(const gs_kpi_options *options);
void gs_kpi_free(gs_kpi *kpi);

/* Both take the number of each row's group, and new groups come in order. Events that lack the
 * KPI's column have no values. `rows` has the columns that gs_kpi_add_columns makes. */
void gs_kpi_add_events(gs_kpi *kpi, const gs_batch *events, const uint32_t *groups);
void gs_kpi_add_statistics(gs_kpi *kpi, const gs_batch *rows, const uint32_t *groups);

/* `out` has a row for each group. */
void gs_kpi_add_columns(const gs_kpi *kpi, gs_batch *out);
