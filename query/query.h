/* One run of SQL, over one snapshot of each table that it names. docs/reference/sql.md has the
 * language. A query belongs to one thread at a time. */
#pragma once
#include "query/session.h"

enum {
    GS_MAX_SQL_BYTES = 64 << 20
};

typedef struct gs_query gs_query;

/* Here and in gs_query_next: GS_BAD_INPUT if the SQL is wrong or not allowed, GS_NOT_FOUND if a
 * table that it names has not been made yet, and GS_FAILED if it was interrupted or ran out of time
 * or memory. `limits` may be NULL. */
gs_status gs_query_start(gs_session *session, const char *sql, const gs_query_limits *limits,
                         gs_query **out, gs_error *err);

/* May be called before the last row has been read. */
void gs_query_close(gs_query *query);

/* Names are unique. Sums of integers are decimal(38, 0). Shapes are WKT, and types that a column
 * cannot have, such as intervals, are text. */
const gs_schema *gs_query_schema(const gs_query *query);

/* Gives the next rows, and none at the end. The caller owns `out`. */
gs_status gs_query_next(gs_query *query, gs_batch *out, gs_error *err);

typedef struct {
    uint64_t read, total;
} gs_query_reads;

/* Summed over every scan of an Iceberg table in the query. */
typedef struct {
    gs_query_reads files, row_groups, rows, bytes;
    uint64_t result_rows;
    bool truncated;
} gs_query_statistics;

/* The figures so far. */
gs_query_statistics gs_query_statistics_of(const gs_query *query);

/* The columns that one SELECT would give, and a column for each of its parameters, such as $name,
 * in the type that its use implies or else as text. It runs nothing. If a parameter's type is open,
 * there are no columns. The caller frees both whatever the result. */
gs_status gs_query_describe(gs_session *session, const char *sql, const gs_query_limits *limits,
                            gs_schema *columns, gs_schema *parameters, gs_error *err);
gs_status gs_query_describe_table(gs_session *session, const char *name,
                                  const gs_query_limits *limits, gs_schema *columns, gs_error *err);

/* The whole result at once. `statistics` may be NULL. The caller owns `out`. */
gs_status gs_query_all(gs_session *session, const char *sql, const gs_query_limits *limits,
                       gs_batch *out, gs_query_statistics *statistics, gs_error *err);
