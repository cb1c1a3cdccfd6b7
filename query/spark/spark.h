/* The same query, for Spark SQL over the same Iceberg tables. */
#pragma once
#include "query/session.h"

/* Appends one statement, after comments that say how to name the tables in Spark. Spatial calls are
 * expanded to plain SQL and tables in memory are inlined; the rest of the SQL stays as it is. */
gs_status gs_spark_append_query(gs_session *session, const char *sql, gs_buffer *out,
                                gs_error *err);
