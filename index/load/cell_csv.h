/* Cell lists as delimited text. */
#pragma once
#include "index/load/cell_file.h"

/* By its extension: csv, tsv or txt, gzipped or not. */
bool gs_cell_csv_recognise(const char *path);

/* The rows as strings, null where empty; or only the columns, if `header_only`. The caller frees
 * `list`, even on failure. */
gs_status gs_cell_csv_read(const gs_cell_options *options, bool header_only, gs_batch *list,
                           gs_error *err);

/* Makes a string column a long one, or a double one if `fractions` are allowed, when every value is
 * plainly such a number. "091" and "1E5" are not. */
void gs_cell_csv_narrow(gs_column *column, bool fractions);
