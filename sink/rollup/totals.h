/* The rows of a rollup for one hour or day, while they are added up. */
#pragma once
#include "sink/rollup/bound_spec.h"
#include "sink/rollup/calendar.h"

typedef struct gs_totals gs_totals;

/* Borrows `spec`. */
gs_totals *gs_totals_new(const gs_bound_spec *spec);
void gs_totals_free(gs_totals *totals);

/* Events that the recipe has prepared. */
void gs_totals_add_events(gs_totals *totals, const gs_batch *events);

/* Rows that gs_totals_rows gave earlier. */
void gs_totals_add_rows(gs_totals *totals, const gs_batch *rows);

/* A row for each group. The caller frees them. */
gs_batch gs_totals_rows(const gs_totals *totals, gs_calendar_slot slot);

/* The columns of those rows. */
gs_schema gs_totals_schema(const gs_bound_spec *spec);
