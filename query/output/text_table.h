/* Rows as a table for people to read. */
#pragma once
#include "core/batch.h"

/* Empty when zeroed. The first rows decide how wide the columns are. */
typedef struct {
    size_t *widths;
} gs_text_table;

/* The first call appends the heading too. */
void gs_text_table_append(gs_text_table *table, const gs_batch *rows, gs_buffer *out);
void gs_text_table_free(gs_text_table *table);
