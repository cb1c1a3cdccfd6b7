/* The ranges of the index that a search walks. */
#pragma once
#include "catalog/search/plan.h"

/* From "q" and all that has been added before. */
gs_status gs_search_plan_add_ranges(gs_search_plan *plan, bool ranked, gs_error *err);
