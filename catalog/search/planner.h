/* Turns a search's parameters into a plan. */
#pragma once
#include "catalog/search/plan.h"

/* Without `ranked`, every scan range has rank 0. Call gs_search_plan_end whatever the result. */
gs_status gs_search_plan_build(gs_catalog *catalog, const gs_search *search, bool ranked,
                               gs_search_plan *out, gs_error *err);
