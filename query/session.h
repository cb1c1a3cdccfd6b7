/* The tables that SQL can name. Add them all first; after that any number of threads can run
 * queries (query/query.h) at once, and share what the session has loaded. Adding reads nothing: a
 * table is opened by the first query that names it, and brought up to date by each later one. */
#pragma once
#include "io/fs/fs.h"
#include "query/options.h"
#include "sink/rollup/options.h"

typedef struct gs_session gs_session;

gs_session *gs_session_new(const gs_session_options *options);

/* With the defaults filled in. */
const gs_session_options *gs_session_options_of(const gs_session *session);

/* Every query must be closed first. */
void gs_session_free(gs_session *session);

/* Names are compared without case, and a later table takes the name from an earlier one. */

/* Borrows `fs` and `table_name`. If the table has `geoid`, `longitude` and `latitude`, spatial
 * filters prune it, so `geoid` must be the code of that very position at the session's level. */
void gs_session_add_iceberg(gs_session *session, const char *name, gs_fs *fs, const char *location,
                            gs_table_name table_name);

/* Adds each of `rollups`, which are borrowed, given the events' location and name. */
void gs_session_add_rollups(gs_session *session, const gs_rollups_options *rollups, gs_fs *fs,
                            const char *location, gs_table_name table_name);

/* `select` is plain SQL over the other tables, whose names must start with "gs_" or be written by
 * gs_sql_append_internal_name. Filters prune through it. */
void gs_session_add_view(gs_session *session, const char *name, const char *select);

/* Borrows `view`, whose SQL is whatever a locked-down session allows. Filters prune through it. */
void gs_session_add_config_view(gs_session *session, const gs_view_options *view);

/* A column named GS_FEATURE_SHAPE (index/features.h) is seen as WKT, under the name `polygon`. */
void gs_session_add_rows(gs_session *session, const char *name, gs_row_source source);

/* These read no table. They fail unless the view has a name of its own and SQL of an allowed form,
 * and unless users can query a table of that name. */
gs_status gs_session_check_view(gs_session *session, const gs_view_options *view, gs_error *err);
gs_status gs_session_check_name(const gs_session *session, const char *name, gs_error *err);

/* Within query/: lends `execution` an engine that no other query is using, and takes it back. The
 * caller ends the execution whatever the result. */
typedef struct gs_execution gs_execution;
gs_status gs_session_begin(gs_session *session, gs_execution *execution, gs_error *err);
void gs_session_end(gs_session *session, gs_execution *execution);
