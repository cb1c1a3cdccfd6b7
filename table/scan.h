/* Reading a table: which files hold its rows, and those rows. */
#pragma once
#include "table/table.h"

/* The current snapshot at the time it was opened. It needs the table's file system but not its
 * handle, and any number of threads can read it at once. */
typedef struct gs_scan gs_scan;

/* Finds the live files that may hold rows of `period`, which may be GS_ALL_TIME. */
gs_status gs_scan_open(const gs_table *table, gs_period period, gs_scan **out, gs_error *err);

/* The same for any snapshot that the table has. */
gs_status gs_scan_open_at(const gs_table *table, const gs_snapshot *snapshot, gs_period period,
                          gs_scan **out, gs_error *err);
void gs_scan_close(gs_scan *scan);

const gs_schema *gs_scan_schema(const gs_scan *scan);

/* By partition, then oldest first. */
const gs_data_files *gs_scan_files(const gs_scan *scan);

typedef struct gs_data_file_reader gs_data_file_reader;

/* Reads one of the scan's files, without its deleted rows. `wanted` holds columns of the scan's
 * schema in any order, or is NULL for all; it is borrowed. They are matched by field id, so one
 * that the file lacks is null, and one that has been promoted is widened. Rows are not cut to the
 * scan's period. */
gs_status gs_data_file_reader_open(const gs_scan *scan, const gs_data_file *file,
                                   const gs_schema *wanted, gs_data_file_reader **out,
                                   gs_error *err);
void gs_data_file_reader_close(gs_data_file_reader *reader);

/* For its footer's statistics. Read only through the calls below. */
const gs_parquet_reader *gs_data_file_reader_parquet(const gs_data_file_reader *reader);

/* Starts again, and reads only the row groups whose flag is set. NULL means all. */
void gs_data_file_reader_select(gs_data_file_reader *reader, const bool *row_groups);

/* Gives the next rows, at most GS_BATCH_ROWS, and none at the end. The caller owns `out`. */
gs_status gs_data_file_reader_next(gs_data_file_reader *reader, gs_batch *out, gs_error *err);

/* May change `rows`, which are never empty and are freed after the call. */
typedef gs_status gs_batch_visitor(void *context, gs_batch *rows, gs_error *err);

/* Both call `visit` with each batch until it fails. The second opens and closes the reader too. */
gs_status gs_data_file_reader_visit(gs_data_file_reader *reader, gs_batch_visitor *visit,
                                    void *context, gs_error *err);
gs_status gs_scan_visit_file(const gs_scan *scan, const gs_data_file *file, const gs_schema *wanted,
                             gs_batch_visitor *visit, void *context, gs_error *err);
