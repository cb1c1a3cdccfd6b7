/* The table watcher: a thread that follows the commits of the events and of their rollups, so that
 * no request has to wait on the file system to learn where they stand. */
#pragma once
#include "pipeline/table_context.h"
#include "serve/table_bounds.h"

#include <jansson.h>

typedef struct {
    bool is_built, is_current;
    int64_t rows, kept_from_us;
    int64_t published_us; /* the time of the events' snapshot that its table equals */
} gs_rollup_state;

/* Zeroed while there is no table. */
typedef struct {
    int64_t version; /* changes whenever anything below does */
    gs_schema schema;
    int64_t rows, files, bytes, committed_us;
    int64_t retained_from_us; /* before this, rollups know more than the events */
    json_t *commits;          /* the latest, newest first */
    gs_rollup_state *rollups; /* for each of the config's */

    /* On a large table they are some seconds old. */
    gs_table_bounds bounds;
} gs_table_state;

void gs_table_state_free(gs_table_state *state);

typedef struct gs_table_watcher gs_table_watcher;

/* Reads the tables once before it returns, and fails if the table is not the config's. Borrows the
 * context's settings and file system. Stop `out` whatever the result. */
gs_status gs_table_watcher_start(const gs_table_context *table_context, gs_table_watcher **out,
                                 gs_error *err);
void gs_table_watcher_stop(gs_table_watcher *watcher);

/* A copy, which the caller frees. */
gs_table_state gs_table_watcher_state(gs_table_watcher *watcher);
int64_t gs_table_watcher_version(gs_table_watcher *watcher);

/* Fails if the table cannot be read just now. One that is yet to be made is no failure, and one
 * that has gone is. */
gs_status gs_table_watcher_check(gs_table_watcher *watcher, gs_error *err);
