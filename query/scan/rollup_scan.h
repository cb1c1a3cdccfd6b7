/* A rollup as of the events' last commit. Its table may be some minutes behind, so a scan merges
 * the backlog into the ranges that it touches, and reads the other files as they are. */
#pragma once
#include "query/scan/condition.h"
#include "sink/rollup/merge.h"

/* What a rollup's table lacks of one snapshot of the events. Threads may share it. */
typedef struct gs_unpublished gs_unpublished;

/* `scan` is of all of `table`, and is borrowed, as the options are. `out` is NULL if the table
 * lacks nothing, or was made for other options. `events` has been refreshed since `table`. */
gs_status gs_unpublished_find(const gs_rollups_options *common, const gs_rollup_options *options,
                              const gs_table *table, const gs_scan *scan, const gs_table *events,
                              gs_unpublished **out, gs_error *err);
void gs_unpublished_free(gs_unpublished *unpublished);

/* The table's columns, with any that the next publication will add or widen. */
const gs_schema *gs_unpublished_schema(const gs_unpublished *unpublished);

/* The files of events that the table lacks, and their scan. NULL if it differs in any other way, as
 * after a replay. */
const gs_data_files *gs_unpublished_additions(const gs_unpublished *unpublished, gs_scan **scan);

typedef struct gs_rollup_scan gs_rollup_scan;

/* Reads the events that may matter to `condition`. Borrows its arguments. */
gs_status gs_rollup_scan_open(const gs_unpublished *unpublished, const gs_schema *wanted,
                              const gs_condition *condition, size_t threads,
                              const atomic_bool *cancelled, gs_rollup_scan **out, gs_error *err);
void gs_rollup_scan_close(gs_rollup_scan *scan);

/* The stored files that are still right. */
const gs_data_files *gs_rollup_scan_files(const gs_rollup_scan *scan);

size_t gs_rollup_scan_range_count(const gs_rollup_scan *scan);
size_t gs_rollup_scan_max_threads(const gs_rollup_scan *scan);

/* Safe on any thread. Gives the wanted columns of one merged range, for the caller to free. */
gs_status gs_rollup_scan_range(gs_rollup_scan *scan, size_t range, gs_batch *out, gs_error *err);
