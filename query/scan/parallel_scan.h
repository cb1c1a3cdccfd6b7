/* One scan of an Iceberg table, shared by several threads. It skips the files, row groups and pages
 * that cannot match a condition. */
#pragma once
#include "query/scan/condition.h"
#include "query/scan/relation.h"

typedef struct {
    atomic_uint_least64_t read, total;
} gs_scan_counter;

typedef struct {
    gs_scan_counter files, row_groups, rows, bytes;
} gs_scan_counters;

/* Borrows all that it points to. */
typedef struct {
    const gs_relation_version *version;
    const gs_schema *wanted; /* some of the version's columns */
    const gs_condition *condition;
    const atomic_bool *cancelled; /* ends the scan early */
    gs_scan_counters *counts;
    size_t threads; /* for the backlog of a rollup */
} gs_parallel_scan_options;

typedef struct gs_parallel_scan gs_parallel_scan;

/* The caller frees `out`, after a failure too. */
gs_status gs_parallel_scan_open(gs_parallel_scan_options options, gs_parallel_scan **out,
                                gs_error *err);
void gs_parallel_scan_free(gs_parallel_scan *scan);

/* How many threads it has work for. */
size_t gs_parallel_scan_max_threads(const gs_parallel_scan *scan);

/* One thread's place in the scan. Empty when zeroed. */
typedef struct {
    gs_batch rows; /* the wanted columns */

    const gs_data_file *file;
    gs_footer *footer;
    size_t next_group, end_group; /* the next may have been begun */
    gs_row_spans unread;
    gs_data_file_reader *whole_groups; /* for a file whose pages cannot be read one by one */
} gs_parallel_scan_cursor;

/* Puts the next rows in the cursor, and none at the end. */
gs_status gs_parallel_scan_next(gs_parallel_scan *scan, gs_parallel_scan_cursor *cursor,
                                gs_error *err);
void gs_parallel_scan_cursor_free(gs_parallel_scan_cursor *cursor);

/* Finds the rows of a row group that may pass a condition: by its statistics, then by its
 * pages', then by the values of narrow columns. The caller frees `out`'s items whatever the result.
 */
gs_status gs_condition_select_rows(gs_parquet_file *file, size_t row_group,
                                   const gs_condition *condition, gs_row_spans *out,
                                   uint64_t *fetched, gs_error *err);
