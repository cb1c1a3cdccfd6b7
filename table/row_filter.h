/* Which rows of a data file its delete files have left. */
#pragma once
#include "table/data_file.h"

typedef struct gs_row_filter gs_row_filter;

/* Reads the delete files that apply to `file`, which it borrows. */
gs_status gs_row_filter_load(gs_fs *fs, const gs_data_file *file, gs_row_filter **out,
                             gs_error *err);
void gs_row_filter_free(gs_row_filter *filter);

/* Whether rows are told by this column of the file, so that it must be read. */
bool gs_row_filter_needs(const gs_row_filter *filter, const gs_column *column);

/* Whether any of `count` rows from position `first` on may be deleted, whatever they hold. */
bool gs_row_filter_may_drop(const gs_row_filter *filter, int64_t first, int64_t count);

/* `position` is the row's in the whole file. */
bool gs_row_filter_keeps(gs_row_filter *filter, const gs_batch *rows, size_t row, int64_t position);
