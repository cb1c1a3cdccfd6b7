/* A spatial call in plain Spark SQL: ranges of geoid, which Iceberg prunes by, and an exact test
 * made of higher-order functions over the shapes' edges. */
#pragma once
#include "query/rewrite/scope.h"

gs_status gs_spark_append_predicate(gs_execution *execution, const gs_call_site *call,
                                    gs_buffer *out, gs_error *err);

/* These append a string, and SQL with its strings and quoted names, in Spark's syntax. */
void gs_spark_append_string(gs_buffer *out, gs_bytes text);
void gs_spark_append_sql(gs_buffer *out, gs_bytes sql);
