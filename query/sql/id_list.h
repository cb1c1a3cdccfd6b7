/* DuckDB answers a long IN list by a hash join, which costs more than finding and reading the rows.
 * So a list of whole numbers, such as cells' ids, is kept by the job and named by its number. */
#pragma once
#include "query/sql/scope.h"

/* Rewrites `condition` if it is such a list, on an integer column of a table in `scope->from`. */
void gs_rewrite_id_list(const gs_scope *scope, json_t *condition);
