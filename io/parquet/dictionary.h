/* Dictionary encoding of a column chunk. It is part of the page writer (io/parquet/pages.h), and is
 * justified by the same measurements in docs/internals/parquet.md. */
#pragma once
#include "core/column.h"

enum {
    GS_PARQUET_MAX_DICTIONARY = 1 << 14
};

typedef struct {
    gs_column entries; /* the distinct values, in the order met */
    uint16_t *codes;   /* for each row, its entry */
    int code_bits;
} gs_parquet_dictionary;

/* `values` has no nulls, and holds text, bytes or values of 4 or 8 bytes. False, with `out` zeroed,
 * where a dictionary would not pay, which for most such columns shows in the first few thousand. */
bool gs_parquet_dictionary_build(const gs_column *values, gs_parquet_dictionary *out);
void gs_parquet_dictionary_free(gs_parquet_dictionary *dictionary);
