/* Fits a batch to the table without losing a value. What its column's type cannot hold is kept as
 * text in a sibling column, <name>_text. A field that gets no column is kept as JSON in
 * GS_OTHER_FIELDS. */
#pragma once
#include "sink/rare_keys.h"
#include "table/table.h"

/* Commits any change of schema that `rows` needs, and then gives the columns of `rows` the table's
 * order, names, types and field ids. Adds none that `rows` lacks. `counts` may be NULL. */
gs_status gs_conform_present(gs_table *table, gs_key_counts *counts, gs_batch *rows, gs_error *err);

/* Gives conformed rows the columns of `wanted`, matched by field id. */
gs_status gs_conform_to(gs_batch *rows, const gs_schema *wanted, gs_error *err);

/* Adds to conformed rows, as nulls, the other columns that the table has values in. */
gs_status gs_conform_pad(const gs_table *table, gs_batch *rows, gs_error *err);

/* gs_conform_present, and then gs_conform_pad. */
gs_status gs_conform(gs_table *table, gs_batch *rows, gs_error *err);
