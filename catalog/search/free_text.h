/* The free-text parameter "q", as FTS5 expressions. */
#pragma once
#include "catalog/search/terms.h"

/* Adds an FTS5 expression for each rank of match, the best first; the last takes in all the others.
 * Records that a query of exclusions alone starts from have the term `everything`. */
gs_status gs_free_text_ranks(const char *query, const char *everything, const gs_areas *areas,
                             gs_strings *out, gs_error *err);
