/* From SQL as users write it to SQL that DuckDB can run: each spatial filter or join becomes one of
 * query/engine/filters.h, and its shapes one of the query's shape sets. */
#pragma once
#include "query/rewrite/scope.h"

/* Appends one statement, which is as it was if it needs no change. `*is_select` is whether it is a
 * SELECT. `call_sites` may be NULL. */
gs_status gs_rewrite_statement(gs_execution *execution, const char *sql, gs_call_sites *call_sites,
                               gs_buffer *out, bool *is_select, gs_error *err);

/* The same for the SELECT that query/rewrite/views.h makes of a view, which is not guarded again.
 */
gs_status gs_rewrite_view(gs_execution *execution, const char *select, gs_buffer *out,
                          gs_error *err);

void gs_call_sites_free(gs_call_sites *call_sites);
