/* A view plan: the table and the SQL that answer a view. */
#pragma once
#include "serve/coverage/source.h"

/* Empty when zeroed. */
typedef struct {
    gs_buffer sql;
    gs_coverage_source source;
    const char *by;   /* of a map: the view's, or "grid" if that would draw too much */
    int64_t step_s;   /* of a series */
    gs_period period; /* of problem areas: the view's, widened to whole periods of the rollup */
    const gs_sql_result_format *format; /* of a download; NULL for the usual answer */
} gs_view_plan;

typedef gs_status gs_view_planner(const gs_tables *tables, const gs_coverage_view *view,
                                  gs_view_plan *out, gs_error *err);

/* A row for each square, cell, feature or floor. */
gs_view_planner gs_view_plan_map;

/* A row for each step of time. */
gs_view_planner gs_view_plan_series;

/* One row, with a summary of every KPI. */
gs_view_planner gs_view_plan_summary;

/* A row for each of a column's commonest values, wherever they lie. */
gs_view_planner gs_view_plan_values;

/* A row for each problem area. */
gs_view_planner gs_view_plan_problems;
