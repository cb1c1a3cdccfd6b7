/* Which rows were enriched before a change to the reference data that is dated before them. */
#pragma once
#include "table/periods.h"
#include "table/table.h"

/* The ranges that need a replay, in order. The caller frees `out->items`, after a failure too. */
gs_status gs_stale_periods(const gs_table *table, gs_periods *out, gs_error *err);

/* Gives the newest version to the ranges (table/reference_version_range.h) that no later change
 * affects. They then merge, which keeps the list short, and so exact, however many pushes come. */
gs_status gs_staleness_condense(gs_table *table, gs_error *err);
