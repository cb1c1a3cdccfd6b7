/* Chosen rows of the pages that io/parquet/pages.h writes for numbers. libparquet reads the same
 * pages, but decodes every row that it passes over, and a query passes over most. */
#pragma once
#include "io/parquet/file.h"

/* A data page, expanded. Each part is followed by GS_BUFFER_SLACK bytes that may be read. */
typedef struct {
    gs_bytes definitions; /* with no data if the column is required */
    gs_bytes values;
    gs_row_span rows;
    const gs_bytes *dictionary; /* its plain entries; NULL if the page is plain itself */
} gs_parquet_data_page;

/* Appends the rows of `spans`, which lie in the page, to a column of 1, 4 or 8 bytes a value. A
 * null's slot is zeroed. False if the page is damaged, and then `out` may have gained rows that
 * hold anything. */
bool gs_parquet_values_append(const gs_parquet_data_page *page, const gs_row_span *spans,
                              size_t count, gs_column *out);
