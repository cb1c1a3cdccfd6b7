/* A snappy encoder for Parquet pages. It encodes 64-bit integers without searching for matches, and
 * runs the library's compressor only on pages that a sample shows to shrink well. A measurement of
 * ingestion justifies it; see docs/internals/parquet.md. */
#pragma once
#include "core/buffer.h"

/* Replaces the contents of `out` with a stream that any snappy reader expands to `page`, which ends
 * in `long_count` plain 64-bit integers. */
void gs_parquet_snappy(gs_buffer *out, gs_bytes page, size_t long_count);

/* As snappy and Parquet both write counts: seven bits a byte, the lowest first. */
void gs_parquet_append_varint(gs_buffer *out, size_t number);
