/* Which rows were enriched before a change to the reference data that is dated before them. */
#pragma once
#include "pipeline/table_context.h"
#include "table/periods.h"

/* The ranges that need a replay, in order. The caller frees `out->items`, after a failure too. */
gs_status gs_stale_periods(const gs_table_context *table_context, gs_periods *out, gs_error *err);

/* Notes in the table which rows are as good as if enriched with the newest version. That keeps its
 * record (table/reference_version_range.h) short, and so exact, however many pushes come. */
gs_status gs_staleness_condense(const gs_table_context *table_context, gs_error *err);
