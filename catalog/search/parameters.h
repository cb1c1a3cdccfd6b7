/* The names of a search's parameters. */
#pragma once
#include "catalog/search/search.h"

/* Fails if one has a name that is not known, or "fields" is malformed. */
gs_status gs_search_check_parameters(const json_t *parameters, gs_error *err);
