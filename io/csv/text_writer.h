/* Batches as CSV and as JSON Lines. */
#pragma once
#include "core/batch.h"
#include "core/json.h"

/* Text that a spreadsheet would run as a formula gets an apostrophe before it, in names too. A null
 * is an empty field. */
void gs_csv_append_header(gs_buffer *out, const gs_schema *schema, char separator);
void gs_csv_append_rows(gs_buffer *out, const gs_batch *rows, char separator);

/* One row as an object, with no line break. */
void gs_json_append_row(gs_buffer *out, const gs_batch *rows, size_t row);

/* All rows, as an array of such objects or one to a line. */
void gs_json_append_array(gs_buffer *out, const gs_batch *rows);
void gs_json_append_lines(gs_buffer *out, const gs_batch *rows);
