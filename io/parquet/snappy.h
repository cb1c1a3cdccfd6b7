/* Snappy for Parquet pages. The encoder writes 64-bit integers without searching for matches, and
 * runs the library's compressor only on pages that a sample shows to shrink well. A measurement of
 * ingestion justifies it; see docs/internals/parquet.md. */
#pragma once
#include "core/buffer.h"

enum {
    /* A stream's opening needs 10 bytes. With fewer than 32, a page would also lie just off the
     * alignment of the values that are copied into it, which AMD's processors copy slowly. */
    GS_PARQUET_PAGE_HEADROOM = 64
};

/* Gives a stream that any snappy reader expands to the page. `padded` has GS_PARQUET_PAGE_HEADROOM
 * spare bytes and then the page, which ends in `long_count` plain 64-bit integers. The stream lies
 * in `room` or, if the page does not shrink, in `padded`. */
gs_bytes gs_parquet_snappy(gs_buffer *padded, size_t long_count, gs_buffer *room);

/* As snappy and Parquet both write counts: seven bits a byte, the lowest first. */
void gs_parquet_append_varint(gs_buffer *out, size_t number);

/* A snappy decoder with fast paths for the two kinds of stream that the encoder writes itself. The
 * library decodes all others. A measurement of a query justifies it; see docs/internals/parquet.md.
 */

/* False if `stream` is damaged. `*page` lies in the stream itself or in
 * `room`. The stream must be followed by GS_BUFFER_SLACK bytes that may be read. */
bool gs_parquet_unsnappy(gs_bytes stream, gs_buffer *room, gs_bytes *page);

/* Takes from the start of `bytes` what gs_parquet_append_varint wrote, up to 35 bits. */
static inline bool gs_parquet_take_varint(gs_bytes *bytes, size_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 35 && bytes->size > 0; shift += 7) {
        uint8_t next = (uint8_t)*bytes->data++;
        bytes->size--;
        *number |= (size_t)(next & 0x7fU) << shift;
        if (next < 0x80)
            return true;
    }
    return false;
}
