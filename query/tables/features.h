/* Layers, cells and other files of features, as tables that are loaded when a query names them. */
#pragma once
#include "pipeline/table_context.h"
#include "query/session.h"

/* NAME_history with every version, and NAME with those that are valid now. */
void gs_sql_add_reference(gs_session *session, const gs_table_context *table_context);

/* Adds any file that GDAL reads, as `--with NAME=FILE` does. */
void gs_sql_add_file(gs_session *session, const char *name, const char *path);
