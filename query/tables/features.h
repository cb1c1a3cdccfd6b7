/* Layers, cells and other files of features, as tables that are loaded when a query names them. */
#pragma once
#include "enrich/reference/reference.h"
#include "index/load/feature_file.h"
#include "query/session.h"

/* For each layer and the cells, adds NAME_history with every version, and NAME with those that are
 * valid now. Borrows what `options` points to. */
void gs_sql_add_reference(gs_session *session, gs_reference_options options);

/* Adds a file under its `name`, as `--with NAME=FILE` does. Borrows its strings. */
void gs_sql_add_file(gs_session *session, gs_feature_file features);
