/* Projecting the columns that a file stores onto its table's current schema. */
#pragma once
#include "table/data_file.h"

/* Opens a file of rows or of deletes, if it is what its manifest says and has field ids. */
gs_status gs_data_file_open(gs_fs *fs, const gs_data_file *file, gs_parquet_reader **out,
                            gs_error *err);

/* Gives the rows of `stored` with the columns of `wanted`, matched by field id at every depth.
 * Takes their memory from `stored`, which can then only be freed. */
gs_status gs_projection_apply(gs_batch *stored, const gs_schema *wanted, gs_batch *out,
                              gs_error *err);
