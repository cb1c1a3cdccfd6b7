/* Joins of rows with shapes, turned into joins on equal numbers.
 *
 * The table of shapes is run first, into a temporary table whose rows are numbered, and they become
 * the members of a set. Each row of the other table is then repeated for each member that holds it.
 * A join that cannot be turned so stays as it is, and is tested pair by pair. */
#pragma once
#include "query/rewrite/scope.h"

/* `scope->from` is the select's. */
gs_status gs_rewrite_joins(const gs_scope *scope, json_t *select);
