/* The way back from io/parquet/snappy.h. Its two cheap kinds of stream are expanded several times
 * faster than by the library, which gets all others. */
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
