/* The table `rejects` in SQL: the committed rejects of the events, read into memory. */
#pragma once
#include "pipeline/table_context.h"
#include "query/session.h"

/* Borrows the context's settings and file system. */
void gs_sql_add_rejects(gs_session *session, const gs_table_context *table_context);
