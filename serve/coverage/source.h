/* Which table answers a view, the events or a rollup, and the SQL that each needs. */
#pragma once
#include "serve/coverage/view.h"

typedef struct {
    const gs_rollup_options *rollup; /* NULL for the events */
    bool by_centres; /* its squares do not nest in the map's, so each counts where its centre is */
} gs_coverage_source;

/* The smallest table that can answer. `group` is the id column to group by, or NULL to go by
 * position. `longest_period_us` is the coarsest step in time that will do. */
gs_coverage_source gs_coverage_source_choose(const gs_coverage_view *view, const char *group,
                                             int64_t longest_period_us);

/* Appends "... AS samples, ... AS count, ... AS value". */
void gs_coverage_append_measures(gs_buffer *sql, const gs_coverage_view *view,
                                 gs_coverage_source source);

/* Appends " FROM ... WHERE ...", for the view's period and, if asked, its box or area. */
void gs_coverage_append_rows(gs_buffer *sql, const gs_coverage_view *view,
                             gs_coverage_source source, bool by_position);

/* Appends a condition on the columns `longitude` and `latitude`. */
void gs_coverage_append_box(gs_buffer *sql, gs_box box);

/* The column's values as doubles, with NaN as null. The caller frees it. */
char *gs_coverage_values_of(const char *kpi);
