/* A set of origins: a bit for each offset, in pages that are made on demand. */
#pragma once
#include "core/batch.h"

/* The offsets from `first` to `last`, both included. */
typedef struct {
    int64_t first, last;
} gs_offset_span;

#define GS_NO_OFFSETS ((gs_offset_span){INT64_MAX, INT64_MIN})

static inline gs_offset_span gs_offset_spans_join(gs_offset_span a, gs_offset_span b)
{
    return (gs_offset_span){GS_MIN(a.first, b.first), GS_MAX(a.last, b.last)};
}

/* A row's origin and time. It borrows the source's name from the row. */
typedef struct {
    gs_bytes source;
    int32_t partition;
    int64_t offset, time_us;
} gs_row_origin;

/* Chooses records before they are mapped, so their time is not known yet. */
typedef bool gs_origin_test(void *context, gs_row_origin origin);

/* The columns of a batch that hold those. Any may be NULL. */
typedef struct {
    const gs_column *source, *partition, *offset, *time;
} gs_origin_columns;

gs_origin_columns gs_origin_columns_of(const gs_batch *rows);

static inline bool gs_origin_columns_are_whole(gs_origin_columns columns)
{
    return columns.source && columns.partition && columns.offset && columns.time;
}

/* Rejects have no time column, and get the time INT64_MIN. */
static inline gs_row_origin gs_row_origin_at(gs_origin_columns columns, size_t row)
{
    return (gs_row_origin){gs_column_bytes(columns.source, row),
                           gs_column_values(columns.partition, int32_t)[row],
                           gs_column_values(columns.offset, int64_t)[row],
                           columns.time ? gs_column_values(columns.time, int64_t)[row] : INT64_MIN};
}

/* Those four of a table's columns, to read no others. The caller frees it. */
gs_schema gs_origin_schema(const gs_schema *table);

/* Stands for some rows' origins and times, in any order. */
typedef struct {
    uint64_t rows, sum;
} gs_origin_digest;

void gs_origin_digest_add(gs_origin_digest *digest, gs_row_origin origin);

/* Empty when zeroed. An origin's time plays no part. */
typedef GS_LIST(struct gs_origin_page *) gs_origin_bitmap;

void gs_origin_bitmap_add(gs_origin_bitmap *set, gs_row_origin origin);
bool gs_origin_bitmap_has(const gs_origin_bitmap *set, gs_row_origin origin);
gs_offset_span gs_origin_bitmap_span(const gs_origin_bitmap *set, gs_bytes source,
                                     int32_t partition);
void gs_origin_bitmap_free(gs_origin_bitmap *set);
