/* From columns to DuckDB's vectors. */
#pragma once
#include "core/column.h"

#include <duckdb.h>

/* The caller destroys it. */
duckdb_logical_type gs_vector_type(const gs_column *column);

/* Fills a vector of that type with `count` rows from `first` on. */
void gs_vector_fill(duckdb_vector vector, const gs_column *column, size_t first, size_t count);

void gs_vector_set_null(duckdb_vector vector, size_t row);

static inline gs_bytes gs_vector_text(duckdb_string_t *text)
{
    return (gs_bytes){duckdb_string_t_data(text), duckdb_string_t_length(*text)};
}
