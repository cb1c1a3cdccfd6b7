/* Which files of a partition are worth merging. A merge must be at least 1.5 times as large as
 * its largest input, so a row's rewrites grow only with the logarithm of the partition's size. */
#pragma once
#include "table/data_file.h"

/* Chooses among one partition's `files`, oldest first, for files of `file_bytes`. While a partition
 * grows, only small files are merged, into 8 times the largest. Once it `is_finished` all may be,
 * so that it ends up sorted as a whole. The caller frees the array, and not its files. */
gs_data_files gs_select_for_merging(gs_data_files files, int64_t file_bytes, bool is_finished);
