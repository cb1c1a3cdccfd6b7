/* A writer of Parquet pages, in dictionary or plain encoding with snappy, for the column types that
 * events mostly have. libparquet still frames and indexes the pages. Measurements of ingestion and
 * compaction justify it; see docs/internals/parquet.md. */
#pragma once
#include "io/parquet/leaf.h"

enum {
    GS_PARQUET_PAGE_ROWS = 8192
};

/* The least and the greatest value, NaN aside, as Parquet's statistics hold them. */
typedef struct {
    bool known;
    gs_bytes least, most;
} gs_parquet_bounds;

typedef struct {
    gs_bytes compressed;
    size_t plain_size;
    size_t first_row, rows, nulls;
    gs_parquet_bounds bounds;
} gs_parquet_page;

typedef struct gs_parquet_pages gs_parquet_pages;

/* Borrows `leaf`, whose definition level is `defined` where it has a value. NULL for a leaf that is
 * repeated or holds booleans or fixed-length bytes. A page has up to `plain_rows` rows if it is
 * plain, and GS_PARQUET_PAGE_ROWS if not. */
gs_parquet_pages *gs_parquet_pages_new(const gs_parquet_leaf *leaf, int16_t defined,
                                       size_t plain_rows);
void gs_parquet_pages_free(gs_parquet_pages *pages);

/* Encodes every page now, and keeps them for gs_parquet_pages_next. The leaf may then go. */
void gs_parquet_pages_encode_all(gs_parquet_pages *pages);

/* What these three give lasts until the next call of any. */

/* The number of entries, or 0 if the pages are plain, and the entries, not yet compressed. */
size_t gs_parquet_pages_dictionary(gs_parquet_pages *pages, gs_bytes *entries);

/* False after the last page. */
bool gs_parquet_pages_next(gs_parquet_pages *pages, gs_parquet_page *out);

/* Of all the pages so far. */
gs_parquet_bounds gs_parquet_pages_bounds(const gs_parquet_pages *pages);

/* Dictionary encoding of a column chunk. The same measurements justify it. */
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
