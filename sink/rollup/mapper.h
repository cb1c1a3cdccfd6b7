/* Turns events into the narrow rows that a rollup aggregates: the map step of its GROUP BY. */
#pragma once
#include "sink/rollup/bound_spec.h"
#include "sink/rollup/calendar.h"

/* The columns of mapped rows. The spec's keys follow these, and then a double for each KPI. */
enum {
    GS_MAPPED_PERIOD, /* the instant at which it begins */
    GS_MAPPED_RANGE_KEY,
    GS_MAPPED_TIME,
    GS_MAPPED_KEYS,
};

/* Belongs to one thread at a time. */
typedef struct gs_mapper gs_mapper;

/* Borrows `spec`. */
gs_status gs_mapper_open(const gs_bound_spec *spec, gs_mapper **out, gs_error *err);
void gs_mapper_close(gs_mapper *mapper);

gs_calendar gs_mapper_calendar(const gs_mapper *mapper);
gs_grid *gs_mapper_grid(const gs_mapper *mapper); /* NULL if the rollup has none */

gs_schema gs_mapped_schema(const gs_bound_spec *spec);

/* `events` has the spec's inputs, and loses the rows that the rollup leaves out. The caller frees
 * the result. */
gs_batch gs_mapper_apply(gs_mapper *mapper, gs_batch *events);

/* Whether any event that it has mapped had the spec's KPI of this number. */
bool gs_mapper_has_seen_kpi(const gs_mapper *mapper, size_t kpi);

/* The range keys of `rows` rows, given an array of the spec's key columns. */
void gs_mapper_range_keys(gs_mapper *mapper, const gs_column *keys, size_t rows, int64_t *out);
