/* The config's views. DuckDB asks for a view's SQL while it binds, when nothing else can run, so
 * each view that a statement names is rewritten before the statement is. */
#pragma once
#include "query/engine/execution.h"

#include <jansson.h>

/* These add to `execution->views` each view that a parse tree names, and the view of that name. */
gs_status gs_views_expand_in(gs_execution *execution, json_t *query, gs_error *err);
gs_status gs_view_expand(gs_execution *execution, const char *name, gs_error *err);

/* GS_BAD_INPUT unless `select` is what a view may be. The caller releases `*query` whatever the
 * result. */
gs_status gs_view_parse(gs_execution *execution, const char *select, json_t **query, gs_error *err);
