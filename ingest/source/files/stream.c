#include "ingest/source/files/stream.h"

#include "io/deflate.h"
#include "io/fs/find.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 << 10,
    FIRST_RANGE_BYTES = 4 << 10, /* to tell the format by */
    LARGEST_RANGE_BYTES = 16 << 20,
};

/* zlib's gzread is no use here: on a pipe it waits until its whole buffer is full. */
struct gs_gunzip {
    gs_inflater *inflater;
    bool inside_member;
    gs_buffer packed;
    gs_bytes unread; /* of `packed` */
};

static gs_status fetch_range(gs_file_stream *stream, gs_error *err)
{
    int64_t wanted = GS_MIN(GS_MAX(8 * stream->position, FIRST_RANGE_BYTES), LARGEST_RANGE_BYTES);
    size_t size = (size_t)GS_MIN(wanted, stream->size - stream->position);
    stream->range.size = stream->range_taken = 0;
    gs_status status = gs_fs_read_range(stream->cluster, stream->path, stream->position, size,
                                        gs_buffer_extend(&stream->range, size), err);
    stream->range.size = status == GS_OK ? size : 0;
    stream->position += (int64_t)stream->range.size;
    return status;
}

static gs_status read_some(gs_file_stream *stream, void *out, size_t capacity, size_t *size,
                           gs_error *err)
{
    if (stream->cluster) {
        gs_status status =
            stream->range_taken == stream->range.size ? fetch_range(stream, err) : GS_OK;
        *size = GS_MIN(capacity, stream->range.size - stream->range_taken);
        memcpy(out, stream->range.data + stream->range_taken, *size);
        stream->range_taken += *size;
        return status;
    }
    capacity = GS_MIN(capacity, (size_t)(stream->limit - stream->position));
    ssize_t got = TEMP_FAILURE_RETRY(read(stream->descriptor, out, capacity));
    *size = (size_t)GS_MAX(got, 0);
    stream->position += (int64_t)*size;
    return got < 0 ? gs_fail(err, GS_FAILED, "cannot be read: %s", strerror(errno)) : GS_OK;
}

/* Adds from 1 to `room` bytes to the window, or none at the end. */
static gs_status unpack_some(gs_file_stream *stream, size_t room, gs_error *err)
{
    gs_gunzip *gunzip = stream->gunzip;
    gs_bytes *in = &gunzip->unread;
    for (size_t before = stream->window.size;;) {
        /* Tapes and some archivers pad the end with zeros. */
        for (; !gunzip->inside_member && in->size > 0 && !*in->data; in->data++)
            in->size--;
        gunzip->inside_member |= in->size > 0;
        bool ended;
        if (gs_inflater_step(gunzip->inflater, in, room, &stream->window, &ended, err) != GS_OK)
            return gs_fail_in(err, GS_BAD_INPUT, "the gzip data is damaged");
        gunzip->inside_member &= !ended;
        if (stream->window.size > before)
            return GS_OK;
        if (in->size > 0)
            continue;
        in->data = gunzip->packed.data;
        gs_status status = read_some(stream, gunzip->packed.data, READ_BYTES, &in->size, err);
        if (status == GS_OK && in->size == 0 && gunzip->inside_member)
            return gs_fail(err, GS_BAD_INPUT,
                           "the gzip data is cut short; copy the file again, whole");
        if (in->size == 0)
            return status;
    }
}

gs_status gs_file_stream_fill(gs_file_stream *stream, gs_error *err)
{
    gs_buffer *window = &stream->window;
    if (stream->unread.size > 0 && stream->unread.data != window->data)
        memmove(window->data, stream->unread.data, stream->unread.size);
    window->size = stream->unread.size;
    /* Doubling keeps the rescanning of a long record in proportion to its size. */
    size_t room = GS_MAX((size_t)READ_BYTES, window->size), size = 0;
    gs_buffer_reserve(window, room);
    gs_status status = stream->gunzip
                           ? unpack_some(stream, room, err)
                           : read_some(stream, window->data + window->size, room, &size, err);
    window->size += size;
    stream->at_end = window->size == stream->unread.size;
    stream->unread = gs_buffer_bytes(window);
    return status;
}

gs_status gs_file_stream_want(gs_file_stream *stream, size_t size, gs_error *err)
{
    gs_status status = GS_OK;
    while (status == GS_OK && stream->unread.size < size && !stream->at_end)
        status = gs_file_stream_fill(stream, err);
    return status;
}

bool gs_file_stream_would_wait(const gs_file_stream *stream)
{
    enum {
        POLL_TIMEOUT_MS = 50
    };
    struct pollfd input = {.fd = stream->descriptor, .events = POLLIN};
    return stream->is_pipe && poll(&input, 1, POLL_TIMEOUT_MS) <= 0;
}

static gs_status begin_unpacking(gs_file_stream *stream, gs_error *err)
{
    stream->gunzip = gs_alloc(1, sizeof *stream->gunzip);
    *stream->gunzip = (gs_gunzip){.inflater = gs_inflater_new(GS_DEFLATE_GZIP),
                                  .packed = stream->window,
                                  .unread = stream->unread};
    stream->window = (gs_buffer){0};
    stream->unread = (gs_bytes){0};
    return gs_file_stream_fill(stream, err);
}

static gs_status open_remote(gs_fs *cluster, const char *path, gs_file_stream *out, gs_error *err)
{
    gs_file_info info;
    gs_status status = gs_fs_stat(cluster, path, &info, err);
    *out = (gs_file_stream){.size = info.size, .cluster = cluster, .path = path};
    return status;
}

static gs_status open_local(const char *path, gs_file_stream *out, gs_error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *out = (gs_file_stream){0};
    int descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return gs_fail(err, errno == ENOENT ? GS_NOT_FOUND : GS_FAILED, "%s", strerror(errno));
    struct stat about = {0};
    out->descriptor = descriptor;
    out->is_pipe = is_stdin || fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode);
    out->size = about.st_size;
    return GS_OK;
}

gs_status gs_file_stream_open(gs_fs *cluster, const char *path, gs_file_stream *out, gs_error *err)
{
    return gs_file_stream_open_start(cluster, path, INT64_MAX, out, err);
}

gs_status gs_file_stream_open_start(gs_fs *cluster, const char *path, int64_t size,
                                    gs_file_stream *out, gs_error *err)
{
    gs_status status = cluster && gs_fs_is_remote(path) ? open_remote(cluster, path, out, err)
                                                        : open_local(path, out, err);
    out->limit = size;
    out->size = GS_MIN(out->size, size);
    if (status == GS_OK)
        status = gs_file_stream_want(out, 2, err);
    if (status == GS_OK && out->unread.size >= 2 && memcmp(out->unread.data, "\x1f\x8b", 2) == 0)
        status = begin_unpacking(out, err);
    return status;
}

void gs_file_stream_close(gs_file_stream *stream)
{
    if (stream->gunzip) {
        gs_inflater_free(stream->gunzip->inflater);
        gs_buffer_free(&stream->gunzip->packed);
        free(stream->gunzip);
    }
    if (stream->descriptor > 0)
        close(stream->descriptor);
    gs_buffer_free(&stream->range);
    gs_buffer_free(&stream->window);
    *stream = (gs_file_stream){0};
}

gs_status gs_file_stream_spool(gs_file_stream *stream, gs_spool *out, gs_error *err)
{
    gs_status status = GS_OK;
    out->file = tmpfile();
    bool written = out->file != NULL;
    while (written && status == GS_OK && stream->unread.size > 0) {
        written = fwrite(stream->unread.data, stream->unread.size, 1, out->file) == 1;
        gs_file_stream_consume(stream, stream->unread.size);
        status = gs_file_stream_want(stream, 1, err);
    }
    if (!written || fflush(out->file) != 0)
        return gs_fail(err, GS_FAILED, "cannot be copied to a temporary file: %s", strerror(errno));
    snprintf(out->path, sizeof out->path, "/proc/self/fd/%d", fileno(out->file));
    return status;
}

void gs_spool_close(gs_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    spool->file = NULL;
}
