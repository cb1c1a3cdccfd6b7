/* Unpacks zstd, bzip2, xz and zip as they are read, through libarchive. */
#pragma once
#include "core/buffer.h"

/* The packed bytes. Only a zip archive is read out of order. */
typedef struct {
    /* Gives from 1 to `capacity` bytes, or none at the end. */
    gs_status (*read_at)(void *context, int64_t offset, void *out, size_t capacity, size_t *size,
                         gs_error *err);
    void *context;
    gs_bytes start; /* the first bytes, which the caller has read already; they are copied */
    int64_t size;   /* of a zip archive */
} gs_archive_source;

typedef struct gs_archive gs_archive;

enum {
    GS_ARCHIVE_MAGIC_BYTES = 6
};

/* Both go by a file's first bytes. The first means zstd, bzip2 or xz. */
bool gs_is_compressed(gs_bytes start);
bool gs_is_zip(gs_bytes start);

/* Adds the names of the files in a zip archive, in its order. */
gs_status gs_zip_list(gs_archive_source source, gs_strings *names, gs_error *err);

/* Borrows `members`, the files of a zip archive to give one after another. Several must be text
 * that starts with the same line, or JSON objects. Close `out` whatever the result. */
gs_status gs_archive_open(gs_archive_source source, const gs_strings *members, gs_archive **out,
                          gs_error *err);
void gs_archive_close(gs_archive *archive);

/* Appends up to `room` unpacked bytes and a line break between members, or nothing at the end. */
gs_status gs_archive_read(gs_archive *archive, size_t room, gs_buffer *out, gs_error *err);
