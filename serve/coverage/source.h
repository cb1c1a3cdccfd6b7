/* Which table answers a view, the events or a rollup, and the SQL that each needs. */
#pragma once
#include "serve/coverage/view.h"

typedef struct {
    const gs_rollup_options *rollup; /* NULL for the events */
    bool by_centres; /* its squares do not nest in the map's, so each counts where its centre is */
    bool is_exact;   /* it is a rollup that gives what the events would */
    const char *group; /* as it was chosen for */
} gs_coverage_source;

/* The smallest table that gives the same answer as the events. Only where retention has dropped
 * events of the view's period will a rollup do whose answer is near. `group` is the column to group
 * by, or NULL to go by position. `step_us` is that of a series, or 0. */
gs_coverage_source gs_coverage_source_choose(const gs_coverage_view *view, const char *group,
                                             int64_t step_us);

/* Whether each of the rollup's periods lies in one step. */
bool gs_coverage_fills_steps(const gs_rollup_options *rollup, int64_t step_us);

/* Whether the rollup has the column of each filter. If not, `lacking`, which may be NULL, gets one.
 */
bool gs_coverage_can_filter(const gs_rollup_options *rollup, const gs_coverage_view *view,
                            const char **lacking);

/* Appends "... AS samples, ... AS count, ... AS value". */
void gs_coverage_append_measures(gs_buffer *sql, const gs_coverage_view *view,
                                 gs_coverage_source source);

/* Appends " FROM ... WHERE ...", for the view's filters and period and, if asked, its box or area.
 */
void gs_coverage_append_rows(gs_buffer *sql, const gs_coverage_view *view,
                             gs_coverage_source source, bool by_position);

/* Appends " AND ..." for each filter and each end of the period. */
void gs_coverage_append_conditions(gs_buffer *sql, const gs_coverage_view *view);

/* Appends a condition on the columns `longitude` and `latitude`. */
void gs_coverage_append_box(gs_buffer *sql, gs_box box);

/* Appends the column's values as doubles, with NaN as null. */
void gs_coverage_append_values(gs_buffer *sql, const char *kpi);
