/* A window that slides over a file or a pipe, unpacking gzip on the way. */
#pragma once
#include "io/fs/fs.h"

#include <stdio.h>

typedef struct gs_gunzip gs_gunzip;

/* Closed when zeroed. Its messages leave it to the caller to name the file. */
typedef struct {
    gs_bytes unread; /* filling moves these bytes */
    bool at_end;     /* nothing follows `unread` */
    bool is_pipe;    /* or anything else that can be read only once */

    int64_t size;     /* of a file, as stored */
    int64_t limit;    /* nothing past it is fetched */
    int64_t position; /* how much of that has been fetched */
    gs_fs *cluster;   /* NULL if it is local */

    int descriptor;
    const char *path;
    gs_buffer range; /* the last one fetched from the cluster */
    size_t range_taken;
    gs_buffer window;
    gs_gunzip *gunzip; /* NULL unless the input is packed */
} gs_file_stream;

/* "-" is standard input, and a URI lies on `cluster`, which may be NULL. Borrows both. Close `out`
 * whatever the result. */
gs_status gs_file_stream_open(gs_fs *cluster, const char *path, gs_file_stream *out, gs_error *err);

/* The same for a file's first `size` bytes, as stored. */
gs_status gs_file_stream_open_start(gs_fs *cluster, const char *path, int64_t size,
                                    gs_file_stream *out, gs_error *err);
void gs_file_stream_close(gs_file_stream *stream);

/* Adds at least one byte to `unread`, or sets `at_end`. */
gs_status gs_file_stream_fill(gs_file_stream *stream, gs_error *err);

/* Fills until `unread` has `size` bytes or there are no more. */
gs_status gs_file_stream_want(gs_file_stream *stream, size_t size, gs_error *err);

/* Whether filling would wait for a pipe's writer. */
bool gs_file_stream_would_wait(const gs_file_stream *stream);

static inline void gs_file_stream_consume(gs_file_stream *stream, size_t size)
{
    stream->unread = (gs_bytes){stream->unread.data + size, stream->unread.size - size};
}

/* A temporary file, which is gone once `file` is closed. */
typedef struct {
    FILE *file;
    char path[32];
} gs_spool;

/* Copies the rest of the stream, for a reader that must go back. Close `out` whatever the result.
 */
gs_status gs_file_stream_spool(gs_file_stream *stream, gs_spool *out, gs_error *err);
void gs_spool_close(gs_spool *spool);
