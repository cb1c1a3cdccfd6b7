/* Avro's container files: a header of metadata, then compressed blocks of encoded records. */
#pragma once
#include "core/buffer.h"

enum {
    GS_AVRO_MAX_HEADER_BYTES = 16 << 20,
    GS_AVRO_MAX_BLOCK_BYTES = 256 << 20, /* compressed or not */
    GS_AVRO_MARKER_BYTES = 16,
};

typedef struct {
    size_t records;
    gs_bytes data; /* the records, one after another */
} gs_avro_block;

/* ---- Reading: codecs null, deflate, snappy and zstandard. Damage is GS_BAD_INPUT. ---- */

typedef struct gs_avro_reader gs_avro_reader;

/* Gives up to `capacity` bytes, and none only at the end. */
typedef gs_status gs_avro_source(void *context, void *out, size_t capacity, size_t *size,
                                 gs_error *err);

/* Both read the header. They borrow `context` and `file`. */
gs_status gs_avro_reader_open(gs_avro_source *source, void *context, gs_avro_reader **out,
                              gs_error *err);
gs_status gs_avro_reader_open_bytes(gs_bytes file, gs_avro_reader **out, gs_error *err);
void gs_avro_reader_close(gs_avro_reader *reader);

/* A value of the header, or NULL. "avro.schema" is always there. */
const char *gs_avro_reader_metadata(const gs_avro_reader *reader, const char *key);

/* Gives the next block, which lasts until the next call. It has no records only at the end. */
gs_status gs_avro_reader_next(gs_avro_reader *reader, gs_avro_block *out, gs_error *err);

/* ---- Writing, with deflate ---- */

typedef struct {
    const char *key, *value;
} gs_avro_metadata;

typedef struct {
    gs_buffer *out;
    char marker[GS_AVRO_MARKER_BYTES];
} gs_avro_writer;

/* Appends a header to `out`. The file is complete after this call and after each block. */
gs_avro_writer gs_avro_writer_begin(gs_buffer *out, const char *schema,
                                    const gs_avro_metadata *metadata, size_t count);

/* A block with no records is left out. */
void gs_avro_writer_add(const gs_avro_writer *writer, gs_avro_block block);
