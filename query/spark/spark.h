/* The same query, for Spark SQL over the same Iceberg tables. */
#pragma once
#include "query/rewrite/scope.h"
#include "query/session.h"

/* Appends one statement, after comments that say how to name the tables in Spark. Spatial calls are
 * expanded to plain SQL and tables in memory are inlined; the rest of the SQL stays as it is. */
gs_status gs_spark_append_query(gs_session *session, const char *sql, gs_buffer *out,
                                gs_error *err);

/* A spatial call in plain Spark SQL: ranges of geoid, which Iceberg prunes by, and an exact test
 * made of higher-order functions over the shapes' edges. */
gs_status gs_spark_append_predicate(gs_execution *execution, const gs_call_site *call,
                                    gs_buffer *out, gs_error *err);

/* These append a string, and SQL with its strings and quoted names, in Spark's syntax. */
void gs_spark_append_string(gs_buffer *out, gs_bytes text);
void gs_spark_append_sql(gs_buffer *out, gs_bytes sql);
