/* A Parquet file's footer, and the checksums that our files hold just before it. Parquet's own
 * checksums cover the pages' bodies. Ours cover the statistics and the page index too, where a
 * changed bit would make a query skip rows. Other readers never look between the index and the
 * footer, and a tool that copies the footer's key-value metadata does not copy them. */
#pragma once
#include "io/fs/fs.h"

/* As stored, little-endian. Each checksum is a CRC-32. */
typedef struct {
    char magic[8]; /* ends in the version */
    uint32_t footer_size;
    uint32_t pages_crc; /* of all before the page index, page headers included */
    uint32_t index_size, index_crc, footer_crc;
} gs_parquet_checksums;

gs_parquet_checksums gs_parquet_checksums_of(uint32_t pages_crc, gs_bytes index, gs_bytes footer);

typedef struct {
    gs_buffer tail; /* the end of the file: all that was fetched */
    gs_bytes metadata;
    bool has_checksums;
    gs_parquet_checksums checksums;
    int64_t index_offset; /* if it has checksums */
} gs_parquet_footer;

/* GS_BAD_INPUT if the footer is damaged. The caller frees `out->tail`, after a failure too. */
gs_status gs_parquet_footer_read(gs_fs *fs, const char *path, int64_t size, gs_parquet_footer *out,
                                 gs_error *err);

/* Reads the whole file, without decoding it, and fails with GS_BAD_INPUT if any byte has changed.
 * A file that has none of our checksums passes unread. */
gs_status gs_parquet_verify(gs_fs *fs, const char *path, int64_t size, bool *has_checksums,
                            gs_error *err);
