/* Writing users' text into SQL. */
#pragma once
#include "core/buffer.h"

/* Append text in quotes, so that it stays a string or a name whatever it holds. */
void gs_sql_append_string(gs_buffer *sql, gs_bytes text);
void gs_sql_append_name(gs_buffer *sql, const char *name);
