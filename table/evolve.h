/* Growing the table's schema to meet the input. A new field becomes a new column. One that has
 * never had a value is a placeholder, which takes its type from the first value that comes. */
#pragma once
#include "table/commit.h"

/* Makes a table with the columns of `model`, adding a property to those of `layout`. */
gs_status gs_evolve_create(gs_fs *fs, const char *location, gs_table_name name,
                           const gs_schema *model, gs_table_layout *layout, gs_table **out,
                           gs_error *err);

/* Commits any change of schema that `rows` needs, and renames its fields to the aliases that the
 * table has for them (table/column_names.h). A field gets no column if the table is full. */
gs_status gs_evolve(gs_table *table, gs_batch *rows, gs_error *err);

/* The columns that a data file may hold: the table's, but for its placeholders. */
gs_schema gs_evolve_stored_columns(const gs_table *table);

/* Of those, the ones that `rows` has. The cost follows the width of `rows`, not the table's. */
gs_schema gs_evolve_stored_columns_of(const gs_table *table, const gs_batch *rows);
