/* Chosen rows of a Parquet file's plain columns, found by its page index. Only the pages that hold
 * them are fetched. Any number of threads can use a file at once, and it keeps what it has learnt
 * of the index. Each call that fetches adds to `*fetched` the bytes that it did. */
#pragma once
#include "io/parquet/parquet.h"

typedef struct gs_parquet_file gs_parquet_file;

/* Borrows `fs`. */
gs_status gs_parquet_file_open(gs_fs *fs, const char *path, int64_t size, gs_parquet_file **out,
                               uint64_t *fetched, gs_error *err);
void gs_parquet_file_close(gs_parquet_file *file);

/* Bytes of memory that it may come to hold, roughly. */
size_t gs_parquet_file_size(const gs_parquet_file *file);

size_t gs_parquet_file_row_groups(const gs_parquet_file *file);
int64_t gs_parquet_file_rows(const gs_parquet_file *file, size_t row_group);

/* Without an index, a file gives only the extents of whole row groups. */
bool gs_parquet_file_has_index(const gs_parquet_file *file);

enum {
    GS_PARQUET_ABSENT = -1,
    GS_PARQUET_NOT_PLAIN =
        -2, /* nested, or not stored as a column holds it: see io/parquet/parquet.h */
};

/* The leaf that has the column's field id, or one of the above. */
int gs_parquet_file_find(const gs_parquet_file *file, const gs_column *column);

/* Rows of a row group, from the first up to and not including the end. */
typedef struct {
    int64_t first, end;
} gs_row_span;

typedef GS_LIST(gs_row_span) gs_row_spans;

/* What is known of a leaf's values in a page or a row group. It lasts as long as the file. */
typedef struct {
    gs_row_span rows;
    bool all_null, has_nulls, bounded;
    gs_bytes least, most; /* in plain encoding, NaN aside */
} gs_parquet_extent;

gs_parquet_extent gs_parquet_file_extent(gs_parquet_file *file, size_t row_group, int leaf);

gs_status gs_parquet_file_pages(gs_parquet_file *file, size_t row_group, int leaf,
                                const gs_parquet_extent **pages, size_t *count, uint64_t *fetched,
                                gs_error *err);

/* Every value that the leaf has in the row group, in plain encoding, if a short dictionary holds
 * them all. Otherwise `out` is empty. It lasts as long as the file. */
gs_status gs_parquet_file_dictionary(gs_parquet_file *file, size_t row_group, int leaf,
                                     gs_bytes *out, uint64_t *fetched, gs_error *err);

/* Appends the rows of `spans`, which are in order and apart, to the column that found the leaf. */
gs_status gs_parquet_file_read(gs_parquet_file *file, size_t row_group, int leaf,
                               const gs_row_spans *spans, gs_column *out, uint64_t *fetched,
                               gs_error *err);

/* The same, but to a boolean column, which gets for each row the byte of `marks` at the place of
 * its value in the dictionary, or 0 for a null. It gets nothing if the pages are not of the usual
 * kind. */
gs_status gs_parquet_file_mark(gs_parquet_file *file, size_t row_group, int leaf,
                               const gs_row_spans *spans, gs_bytes marks, gs_column *out,
                               uint64_t *fetched, gs_error *err);
