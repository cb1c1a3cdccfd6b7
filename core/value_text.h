/* A column's values as text. */
#pragma once
#include "core/column.h"

/* Appends a value that is not null: numbers in the fewest digits that read back exactly, times in
 * ISO 8601, binary as hexadecimal, nested values as JSON. */
void gs_value_append_text(gs_buffer *out, const gs_column *column, size_t row);

/* Appends any value, null included, as JSON. */
void gs_value_append_json(gs_buffer *out, const gs_column *column, size_t row);

/* Appends a row of several columns as a JSON object. */
void gs_row_append_json(gs_buffer *out, const gs_columns *columns, size_t row);

/* The same for many rows, with the text between the values made once. The caller frees `keys`. */
gs_column gs_json_keys_of(const gs_columns *columns);
void gs_row_append_json_with_keys(gs_buffer *out, const gs_columns *columns, const gs_column *keys,
                                  size_t row);

/* Appends UTF-8 text as a JSON string, with its quotes. */
void gs_value_append_json_string(gs_buffer *out, gs_bytes text);

/* The text of a value that is not null: the column's own bytes, or else those of `scratch`. */
gs_bytes gs_value_text(const gs_column *column, size_t row, gs_buffer *scratch);

typedef struct {
    char text[96];
} gs_excerpt;

/* The start of a value that is not null, in quotes, for a message. */
gs_excerpt gs_value_excerpt(const gs_column *column, size_t row);
