/* The table function problem_areas, which docs/reference/sql.md describes. */
#pragma once
#include "query/engine/execution.h"

#include <jansson.h>

#define GS_PROBLEM_AREAS "problem_areas"

/* Replaces each call in a parse tree by a subquery on one of the rollups among `relations`. The
 * subquery has names that the guard refuses, so this comes after it. */
gs_status gs_problem_areas_expand(gs_execution *execution, const gs_relations *relations,
                                  json_t *query, bool *has_changed, gs_error *err);
