/* A run of a batch's rows as Kafka records. Several slices of a batch may be encoded at once. */
#pragma once
#include "ingest/source/origin_bitmap.h"
#include "sink/feed/message.h"

#define GS_FEED_ORIGIN_HEADER "geosluice.origin"

/* What a batch's records are made from. Borrows everything. */
typedef struct {
    const gs_feed_encoder *encoder; /* prepared for `values` */
    const gs_batch *values;
    gs_origin_columns origins;
    const gs_column *keys; /* NULL without `feed.key`, or while the table has no values in it */
} gs_feed_rows;

/* Empty when zeroed. */
typedef struct {
    const uint32_t *rows; /* borrowed */
    size_t count;

    gs_kafka_record *records; /* one for each of those rows */
    gs_buffer bytes;          /* which the records point into */
} gs_feed_slice;

/* Sets `records` and `bytes`, in the memory that they had. */
void gs_feed_slice_encode(gs_feed_slice *slice, const gs_feed_rows *from);

void gs_feed_slice_free(gs_feed_slice *slice);
