/* A snappy decoder with fast paths for the two kinds of stream that io/parquet/snappy.h writes
 * itself. The library decodes all others. A measurement of a query justifies it; see
 * docs/internals/parquet.md. */
#pragma once
#include "core/buffer.h"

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
