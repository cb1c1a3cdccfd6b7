/* Gives each cell of a list its shape: the file's, or else the site in its position columns. */
#pragma once
#include "index/load/cell_columns.h"

/* `given` has the file's shapes, and `out` gets a row for each: null for a cell with no position.
 * With a CRS, the position columns of `list` become degrees. `ids` are for messages. */
gs_status gs_cell_shapes_make(const gs_cell_options *options, gs_batch *list, const gs_column *ids,
                              const gs_column *given, gs_column *out, gs_error *err);
