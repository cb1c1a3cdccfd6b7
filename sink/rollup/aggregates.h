/* The rows of a rollup for one hour or day, while they are aggregated in memory. */
#pragma once
#include "sink/rollup/bound_spec.h"
#include "sink/rollup/calendar.h"

typedef struct gs_aggregates gs_aggregates;

/* Borrows `spec`. */
gs_aggregates *gs_aggregates_new(const gs_bound_spec *spec);
void gs_aggregates_free(gs_aggregates *aggregates);

/* Events that have been through gs_bound_spec_prepare. */
void gs_aggregates_add_events(gs_aggregates *aggregates, const gs_batch *events);

/* Rows that gs_aggregates_rows gave earlier. */
void gs_aggregates_add_rows(gs_aggregates *aggregates, const gs_batch *rows);

/* A row for each group. The caller frees them. */
gs_batch gs_aggregates_rows(const gs_aggregates *aggregates, gs_calendar_slot slot);

/* The columns of those rows. */
gs_schema gs_aggregates_schema(const gs_bound_spec *spec);
