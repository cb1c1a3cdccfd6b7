/* Pruning conditions, derived from DuckDB's query plan. Its C API pushes no filter into a table
 * function. But its optimised plan has each filter right above its table, carried through views,
 * CTEs and joins as far as is sound, with names resolved and constants worked out. So the
 * conditions for pruning are read from there. */
#pragma once
#include "query/engine/execution.h"

/* Gives each table reference the condition that the filters of `execution->plan` imply. A filter
 * that is not understood prunes nothing. */
void gs_query_plan_derive_conditions(gs_execution *execution);
