/* A window that slides over a file or a pipe, unpacking it and converting its text on the way. */
#pragma once
#include "ingest/source/files/zip.h"
#include "io/archive.h"
#include "io/fs/fs.h"
#include "io/transcoder.h"

typedef struct gs_gunzip gs_gunzip;

enum {
    GS_LINE_STEP_BYTES = 128 << 10 /* how far gs_file_stream_take_lines reads past its lines */
};

/* Is shown the unpacked bytes as they are fetched, and then none for the end of the file. */
typedef struct {
    void (*see)(void *context, gs_bytes unpacked);
    void *context;
} gs_stream_observer;

/* Closed when zeroed, and not to be moved while it is open. Its messages leave it to the caller to
 * name the file. */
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
    gs_gunzip *gunzip; /* NULL unless the input is packed; one of the two at most */
    gs_archive *archive;
    gs_zip_kind zip; /* only tables are unpacked, and a pipe is not looked into */
    gs_strings members;
    gs_transcoder *transcoder; /* NULL unless the text is converted */
    gs_buffer untranscoded;
    gs_stream_observer observer; /* may be zeroed */
    gs_status failure; /* once reading has failed, it does so again, with the same cause */
    gs_error cause;
} gs_file_stream;

/* "-" is standard input, and a URI lies on `cluster`, which may be NULL. Borrows both. Close `out`
 * whatever the result. */
gs_status gs_file_stream_open(gs_fs *cluster, const char *path, gs_file_stream *out, gs_error *err);

/* The same for a file's first `size` bytes, as stored. `member`, which may be NULL, is the file to
 * read if this is a zip archive that has one of that name. */
gs_status gs_file_stream_open_start(gs_fs *cluster, const char *path, int64_t size,
                                    const char *member, gs_file_stream *out, gs_error *err);
void gs_file_stream_close(gs_file_stream *stream);

static inline bool gs_file_stream_is_packed(const gs_file_stream *stream)
{
    return stream->gunzip || stream->archive;
}

/* For a stream that has just been opened, so that the observer misses nothing. */
void gs_file_stream_observe(gs_file_stream *stream, gs_stream_observer observer);

/* From `unread` on, the text is in `encoding`, and is given as UTF-8. Borrows `encoding`. */
gs_status gs_file_stream_transcode(gs_file_stream *stream, const char *encoding, gs_error *err);

/* Takes `text` in place of all that is left. */
void gs_file_stream_replace(gs_file_stream *stream, gs_buffer *text);

/* Adds at least one byte to `unread`, or sets `at_end`. */
gs_status gs_file_stream_fill(gs_file_stream *stream, gs_error *err);

/* Fills until `unread` has `size` bytes or there are no more. */
gs_status gs_file_stream_want(gs_file_stream *stream, size_t size, gs_error *err);

/* Moves to the empty `out` the next `max_lines` lines, or else those that end within `max_bytes`,
 * and says how many they are. It moves none if the stream ends or fails before either limit. */
size_t gs_file_stream_take_lines(gs_file_stream *stream, size_t max_lines, size_t max_bytes,
                                 gs_buffer *out);

/* Puts a copy of `text` before the unread bytes. */
void gs_file_stream_put_back(gs_file_stream *stream, gs_bytes text);

/* Whether filling would wait for a pipe's writer. */
bool gs_file_stream_would_wait(const gs_file_stream *stream);

static inline void gs_file_stream_consume(gs_file_stream *stream, size_t size)
{
    stream->unread = (gs_bytes){stream->unread.data + size, stream->unread.size - size};
}
