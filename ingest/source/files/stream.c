#include "ingest/source/files/stream.h"

#include "core/byte_mask.h"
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

static gs_status move_to(gs_file_stream *stream, int64_t offset, gs_error *err)
{
    if (offset == stream->position - (int64_t)(stream->range.size - stream->range_taken))
        return GS_OK;
    stream->position = offset;
    stream->range.size = stream->range_taken = 0;
    if (!stream->cluster && lseek(stream->descriptor, offset, SEEK_SET) < 0)
        return gs_fail(err, GS_FAILED, "cannot be read: %s", strerror(errno));
    return GS_OK;
}

static gs_status read_at(void *context, int64_t offset, void *out, size_t capacity, size_t *size,
                         gs_error *err)
{
    gs_status status = move_to(context, offset, err);
    return status == GS_OK ? read_some(context, out, capacity, size, err) : status;
}

/* Each of the next four adds at least one byte to `out`, or none at the end. */

static gs_status gunzip_some(gs_file_stream *stream, size_t room, gs_buffer *out, gs_error *err)
{
    gs_gunzip *gunzip = stream->gunzip;
    gs_bytes *in = &gunzip->unread;
    for (size_t before = out->size;;) {
        /* Tapes and some archivers pad the end with zeros. */
        for (; !gunzip->inside_member && in->size > 0 && !*in->data; in->data++)
            in->size--;
        gunzip->inside_member |= in->size > 0;
        bool ended;
        if (gs_inflater_step(gunzip->inflater, in, room, out, &ended, err) != GS_OK)
            return gs_fail_in(err, GS_BAD_INPUT, "the gzip data is damaged");
        gunzip->inside_member &= !ended;
        if (out->size > before)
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

static gs_status unpack_some(gs_file_stream *stream, size_t room, gs_buffer *out, gs_error *err)
{
    gs_buffer_reserve(out, room);
    size_t before = out->size, size = 0;
    gs_status status;
    if (stream->gunzip) {
        status = gunzip_some(stream, room, out, err);
    } else if (stream->archive) {
        status = gs_archive_read(stream->archive, room, out, err);
    } else {
        status = read_some(stream, out->data + before, room, &size, err);
        out->size += size;
    }
    if (status == GS_OK && stream->observer.see)
        stream->observer.see(stream->observer.context,
                             (gs_bytes){out->data + before, out->size - before});
    return status;
}

static gs_status transcode_some(gs_file_stream *stream, size_t room, gs_buffer *out, gs_error *err)
{
    gs_buffer *in = &stream->untranscoded;
    size_t before = out->size;
    gs_status status = gs_transcode(stream->transcoder, in, false, out, err);
    for (bool at_end = false; status == GS_OK && out->size == before && !at_end;) {
        size_t held = in->size;
        status = unpack_some(stream, room, in, err);
        at_end = in->size == held;
        if (status == GS_OK)
            status = gs_transcode(stream->transcoder, in, at_end, out, err);
    }
    return status;
}

static gs_status fetch_some(gs_file_stream *stream, size_t room, gs_buffer *out)
{
    size_t before = out->size;
    if (stream->failure == GS_OK)
        stream->failure = stream->transcoder ? transcode_some(stream, room, out, &stream->cause)
                                             : unpack_some(stream, room, out, &stream->cause);
    stream->at_end = stream->failure == GS_OK && out->size == before;
    return stream->failure;
}

gs_status gs_file_stream_fill(gs_file_stream *stream, gs_error *err)
{
    gs_buffer *window = &stream->window;
    if (stream->unread.size > 0 && stream->unread.data != window->data)
        memmove(window->data, stream->unread.data, stream->unread.size);
    window->size = stream->unread.size;
    /* Doubling keeps the rescanning of a long record in proportion to its size. */
    size_t room = GS_MAX((size_t)READ_BYTES, window->size);
    gs_status status = fetch_some(stream, room, window);
    if (status != GS_OK)
        *err = stream->cause;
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

/* Lessens `*wanted` by the lines that end in `text`, down to 0. Returns the size of those lines. */
GS_VECTORISED static size_t pass_lines(gs_bytes text, size_t *wanted)
{
    size_t left = *wanted, at = 0;
    uint64_t feeds = 0;
    for (; at < text.size; at += GS_WIDE_MASK_BYTES) {
        feeds = gs_wide_mask_equal(text.data + at, '\n') & gs_mask_first(text.size - at);
        size_t count = (size_t)__builtin_popcountll(feeds);
        if (count >= left)
            break;
        left -= count;
    }
    *wanted = at < text.size ? 0 : left;
    if (at >= text.size) {
        const char *last = memrchr(text.data, '\n', text.size);
        return last ? (size_t)(last - text.data) + 1 : 0;
    }
    while (--left > 0)
        feeds &= feeds - 1;
    return at + (size_t)__builtin_ctzll(feeds) + 1;
}

/* Moves some of the next bytes to `out`. False if there are none, or they cannot be read. */
static bool take_some(gs_file_stream *stream, gs_buffer *out)
{
    if (stream->unread.size == 0)
        return !stream->at_end && fetch_some(stream, GS_LINE_STEP_BYTES, out) == GS_OK &&
               !stream->at_end;
    size_t size = GS_MIN(stream->unread.size, (size_t)GS_LINE_STEP_BYTES);
    gs_buffer_append(out, stream->unread.data, size);
    gs_file_stream_consume(stream, size);
    return true;
}

size_t gs_file_stream_take_lines(gs_file_stream *stream, size_t max_lines, size_t max_bytes,
                                 gs_buffer *out)
{
    size_t wanted = max_lines, end = 0;
    for (size_t at = 0; wanted > 0 && at < max_bytes; at = out->size) {
        if (!take_some(stream, out)) {
            wanted = max_lines;
            end = 0;
            break;
        }
        size_t size =
            pass_lines((gs_bytes){out->data + at, GS_MIN(out->size, max_bytes) - at}, &wanted);
        end = size > 0 ? at + size : end;
    }
    gs_file_stream_put_back(stream, (gs_bytes){out->data + end, out->size - end});
    out->size = end;
    return max_lines - wanted;
}

void gs_file_stream_put_back(gs_file_stream *stream, gs_bytes text)
{
    gs_buffer *window = &stream->window;
    size_t kept = stream->unread.size, start = window->size - kept;
    if (start < text.size) {
        gs_buffer_extend(window, text.size - start);
        memmove(window->data + text.size, window->data + start, kept);
        start = text.size;
    }
    stream->unread = (gs_bytes){window->data + start - text.size, text.size + kept};
    if (text.size > 0)
        memcpy(window->data + start - text.size, text.data, text.size);
}

bool gs_file_stream_would_wait(const gs_file_stream *stream)
{
    enum {
        POLL_TIMEOUT_MS = 50
    };
    struct pollfd input = {.fd = stream->descriptor, .events = POLLIN};
    return stream->is_pipe && poll(&input, 1, POLL_TIMEOUT_MS) <= 0;
}

void gs_file_stream_observe(gs_file_stream *stream, gs_stream_observer observer)
{
    stream->observer = observer;
    if (stream->unread.size > 0)
        observer.see(observer.context, stream->unread);
}

gs_status gs_file_stream_transcode(gs_file_stream *stream, const char *encoding, gs_error *err)
{
    gs_status status = gs_transcoder_new(encoding, &stream->transcoder, err);
    if (status != GS_OK)
        return status;
    gs_buffer_append(&stream->untranscoded, stream->unread.data, stream->unread.size);
    stream->unread.size = 0;
    return gs_file_stream_fill(stream, err);
}

void gs_file_stream_replace(gs_file_stream *stream, gs_buffer *text)
{
    gs_buffer_free(&stream->window);
    stream->window = *text;
    *text = (gs_buffer){0};
    stream->unread = gs_buffer_bytes(&stream->window);
    stream->at_end = true;
}

static gs_archive_source source_of(gs_file_stream *stream)
{
    return (gs_archive_source){read_at, stream, stream->unread, stream->size};
}

static gs_status begin_archive(gs_file_stream *stream, gs_error *err)
{
    gs_status status = gs_archive_open(source_of(stream), &stream->members, &stream->archive, err);
    stream->unread.size = 0;
    return status == GS_OK ? gs_file_stream_fill(stream, err) : status;
}

static gs_status begin_zip(gs_file_stream *stream, const char *member, gs_error *err)
{
    gs_status status = gs_zip_list(source_of(stream), &stream->members, err);
    if (status != GS_OK)
        return status;
    stream->zip = gs_zip_classify(&stream->members, member);
    return stream->zip == GS_ZIP_TABLES ? begin_archive(stream, err)
                                        : move_to(stream, (int64_t)stream->unread.size, err);
}

static gs_status begin_gunzip(gs_file_stream *stream, gs_error *err)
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
    return gs_file_stream_open_start(cluster, path, INT64_MAX, NULL, out, err);
}

gs_status gs_file_stream_open_start(gs_fs *cluster, const char *path, int64_t size,
                                    const char *member, gs_file_stream *out, gs_error *err)
{
    gs_status status = cluster && gs_fs_is_remote(path) ? open_remote(cluster, path, out, err)
                                                        : open_local(path, out, err);
    out->limit = size;
    out->size = GS_MIN(out->size, size);
    if (status == GS_OK)
        status = gs_file_stream_want(out, GS_ARCHIVE_MAGIC_BYTES, err);
    if (status != GS_OK)
        return status;
    if (out->unread.size >= 2 && memcmp(out->unread.data, "\x1f\x8b", 2) == 0)
        return begin_gunzip(out, err);
    if (gs_is_compressed(out->unread))
        return begin_archive(out, err);
    return gs_is_zip(out->unread) && !out->is_pipe ? begin_zip(out, member, err) : GS_OK;
}

void gs_file_stream_close(gs_file_stream *stream)
{
    if (stream->gunzip) {
        gs_inflater_free(stream->gunzip->inflater);
        gs_buffer_free(&stream->gunzip->packed);
        free(stream->gunzip);
    }
    gs_archive_close(stream->archive);
    gs_strings_free(&stream->members);
    gs_transcoder_free(stream->transcoder);
    gs_buffer_free(&stream->untranscoded);
    if (stream->descriptor > 0)
        close(stream->descriptor);
    gs_buffer_free(&stream->range);
    gs_buffer_free(&stream->window);
    *stream = (gs_file_stream){0};
}
