/* Which rows of a row group may pass a condition. */
#pragma once
#include "io/parquet/file.h"
#include "query/scan/condition.h"

/* Goes by the row group's statistics, then by its pages', then by the values of narrow columns. The
 * caller frees `out`'s items whatever the result. */
gs_status gs_condition_select_rows(gs_parquet_file *file, size_t row_group,
                                   const gs_condition *condition, gs_row_spans *out,
                                   uint64_t *fetched, gs_error *err);
