/* Our snappy encoder, for a page that has no headroom. */
#pragma once
#include "io/parquet/snappy.h"

/* The caller frees the stream. */
static inline gs_buffer snappy_stream_of(gs_bytes page, size_t long_count)
{
    gs_buffer padded = {0}, room = {0}, copy = {0};
    gs_buffer_extend(&padded, GS_PARQUET_PAGE_HEADROOM);
    gs_buffer_append(&padded, page.data, page.size);
    gs_bytes stream = gs_parquet_snappy(&padded, long_count, &room);
    gs_buffer_append(&copy, stream.data, stream.size);
    gs_buffer_free(&padded);
    gs_buffer_free(&room);
    return copy;
}
