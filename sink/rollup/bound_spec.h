/* A rollup's options, bound to the columns that the events have. Threads may share it. */
#pragma once
#include "sink/rollup/member.h"
#include "sink/rollup/options.h"

#define GS_LOCAL_DATE "local_date"
#define GS_GRID_CODE "grid_code"
#define GS_SAMPLES "samples"
#define GS_FIRST_EVENT_TIME "first_event_time"
#define GS_LAST_EVENT_TIME "last_event_time"

typedef struct {
    const gs_kpi_options *options;
    char *name; /* with which the names of its columns begin */
    gs_member member;
} gs_bound_kpi;

typedef struct {
    const gs_rollup_options *options;
    int geoid_level;

    gs_schema inputs; /* the events' columns to read */
    gs_schema keys;   /* the GROUP BY columns without the period; the grid's comes first */
    GS_LIST(gs_member) members; /* of each key; zeroed for those that are computed */
    GS_LIST(gs_bound_kpi) kpis;
    gs_strings missing; /* named by the options, and without a value in any event so far */
} gs_bound_spec;

/* The caller sets the first two members of `out`. Clear it after a failure too. */
gs_status gs_bound_spec_bind(const gs_schema *events, gs_bound_spec *out, gs_error *err);

/* Frees what binding allocated. */
void gs_bound_spec_clear(gs_bound_spec *spec);

/* Leaves out the KPIs that `wanted`, some of the rollup's columns, has no use for. */
void gs_bound_spec_narrow(gs_bound_spec *spec, const gs_schema *wanted);

/* Fails if a KPI, or a column in `where`, is none of `events`, which are all the columns that have
 * come, null or not. */
gs_status gs_rollup_check_names(const gs_rollup_options *options, const gs_schema *events,
                                gs_error *err);

/* The failure for one such name. `role` is a noun for it. */
gs_status gs_rollup_fail_unknown(const char *role, const char *name, const gs_schema *events,
                                 gs_error *err);
