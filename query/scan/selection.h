/* The rows of a row group that may pass a condition. */
#pragma once
#include "query/scan/position_search.h"

/* Finds them by the row group's statistics, then by its pages', then by the values of narrow
 * columns. It leaves the last step of one spatial filter to `search`, if that takes it. The caller
 * frees `out`'s items whatever the result. */
gs_status gs_condition_select_rows(gs_parquet_file *file, size_t row_group,
                                   const gs_condition *condition, gs_position_search *search,
                                   gs_row_spans *out, uint64_t *fetched, gs_error *err);
