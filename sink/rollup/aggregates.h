/* Some groups of one period of a rollup, while they are aggregated in memory. */
#pragma once
#include "sink/rollup/mapper.h"
#include "sink/rollup/range_key.h"

typedef struct gs_aggregates gs_aggregates;

/* Borrows `spec`. */
gs_aggregates *gs_aggregates_new(const gs_bound_spec *spec);
void gs_aggregates_free(gs_aggregates *aggregates);

/* Events that gs_mapper_apply gave. */
void gs_aggregates_add_events(gs_aggregates *aggregates, const gs_batch *mapped);

/* Those of `state`, which has the columns of gs_aggregates_state, that lie in `range`. */
void gs_aggregates_add_state(gs_aggregates *aggregates, gs_batch *state, gs_key_range range,
                             gs_mapper *mapper);

size_t gs_aggregates_group_count(const gs_aggregates *aggregates);

/* For each group, in order of first appearance. */
const int64_t *gs_aggregates_range_keys(const gs_aggregates *aggregates);

/* Both give a row for each group, in that order, for the caller to free. The state has the keys
 * and then what merging needs. The rows have all of the rollup's columns. */
gs_batch gs_aggregates_state(gs_aggregates *aggregates);
gs_batch gs_aggregates_rows(gs_aggregates *aggregates, gs_calendar_slot slot, gs_grid *grid);

/* The columns of those two. */
gs_schema gs_aggregates_state_schema(const gs_bound_spec *spec);
gs_status gs_aggregates_schema(const gs_bound_spec *spec, gs_schema *out, gs_error *err);

/* About how much memory a group takes until it has been written, if it has so many events. */
size_t gs_aggregates_group_bytes(const gs_bound_spec *spec, int64_t events);
