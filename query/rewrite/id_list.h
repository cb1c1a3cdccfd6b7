/* Conditions that pick rows by their ids, rewritten so that they prune and are quick to test. Each
 * function leaves any other condition alone. */
#pragma once
#include "query/rewrite/scope.h"

/* "cell_id IN (SELECT id FROM cells ...)" prunes only once it is a list. So a subquery that reads
 * no Iceberg table is run, and its values take its place. */
gs_status gs_rewrite_id_subquery(const gs_scope *scope, json_t *condition);

/* DuckDB answers a long IN list by a hash join, which costs more than finding and reading the rows.
 * So a list of whole numbers, on an integer column of a table in `scope->from`, is kept by the
 * query and named by its number. */
void gs_rewrite_id_list(const gs_scope *scope, json_t *condition);
