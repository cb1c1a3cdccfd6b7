/* Which columns and rows go where when a partition's files are merged. The merge makes two passes,
 * the first for ordinary files and the second for sparse ones (sink/sparse.h). Neither carries the
 * columns that the files have no values in. */
#pragma once
#include "table/scan.h"

typedef struct gs_sparse_merge gs_sparse_merge;

/* Reads the footers of `files`, if the table is wide. Borrows `files`. */
gs_sparse_merge *gs_sparse_merge_new(const gs_scan *scan, gs_data_files files);
void gs_sparse_merge_free(gs_sparse_merge *merge);

/* The columns to read of the file at `index`, or NULL if it has no rows for this pass. */
const gs_schema *gs_sparse_merge_columns(const gs_sparse_merge *merge, size_t index,
                                         bool is_sparse_pass);

/* Leaves, of rows that were read so, those of this pass. They have the same columns in every call.
 */
gs_status gs_sparse_merge_filter(const gs_sparse_merge *merge, size_t index, bool is_sparse_pass,
                                 gs_batch *rows, gs_error *err);
