/* The tables that SQL can name. Add them all first; after that any number of threads can run
 * queries (query/query.h) at once, and share what the session has loaded. Adding reads nothing: a
 * table is opened by the first query that names it, and brought up to date by each later one. */
#pragma once
#include "core/batch.h"
#include "io/fs/fs.h"
#include "table/metastore/metastore.h"

typedef struct gs_session gs_session;

typedef struct {
    int geoid_level;
    size_t threads;      /* of each query; 0 for all processors */
    size_t memory_bytes; /* of each query; 0 for half of what the process may use */
    /* For SQL from other people: exactly one SELECT over the session's tables, which can reach no
     * file, setting, secret, extension or environment variable, and never spills to disk. */
    bool locked_down;
} gs_session_options;

gs_session *gs_session_new(const gs_session_options *options);

/* Every query must be closed first. */
void gs_session_free(gs_session *session);

/* Names are compared without case, and a later table takes the name from an earlier one. */

/* Borrows `fs` and `table_name`. If the table has `geoid`, `longitude` and `latitude`, spatial
 * filters prune it, so `geoid` must be the code of that very position at the session's level. */
void gs_session_add_iceberg(gs_session *session, const char *name, gs_fs *fs, const char *location,
                            gs_table_name table_name);

/* `select` is plain SQL over the other tables. Filters prune through it. */
void gs_session_add_view(gs_session *session, const char *name, const char *select);

/* Rows that are held in memory. The calls come from one thread at a time. */
typedef struct {
    /* Fills `rows`, or leaves it with no columns if what it last gave is still current. */
    gs_status (*load)(void *context, gs_batch *rows, gs_error *err);
    void (*close)(void *context);
    void *context;
} gs_row_source;

/* A column named GS_FEATURE_SHAPE (index/features.h) is seen as WKT, under the name `polygon`. */
void gs_session_add_rows(gs_session *session, const char *name, gs_row_source source);

/* The caller frees the names. */
gs_strings gs_session_tables(const gs_session *session);
