/* A rollup's options, bound to the columns that the events have. */
#pragma once
#include "sink/rollup/options.h"

#define GS_LOCAL_DATE "local_date"
#define GS_GRID_CODE "grid_code"
#define GS_SAMPLES "samples"

typedef struct {
    const gs_rollup_options *options;
    gs_grid *grid; /* NULL if there is none */
    int geoid_level;
    gs_schema inputs;   /* the events' columns to read */
    gs_schema keys;     /* the GROUP BY columns, without the period */
    gs_strings missing; /* named by the options, and without a value in any event so far */
} gs_bound_spec;

/* The caller sets the first three members of `out`. Clear it after a failure too. */
gs_status gs_bound_spec_bind(const gs_schema *events, gs_bound_spec *out, gs_error *err);

/* Frees what binding allocated. */
void gs_bound_spec_clear(gs_bound_spec *spec);

/* Drops the events that the rollup leaves out, and adds the computed keys (grid cell, floor). */
void gs_bound_spec_prepare(const gs_bound_spec *spec, gs_batch *events);

/* Adds geoid, longitude, latitude and the grid's own column, for the cells in `codes`. */
void gs_bound_spec_add_places(const gs_bound_spec *spec, const gs_column *codes, gs_batch *out);
