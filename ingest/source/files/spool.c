#include "ingest/source/files/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool create(const char *extension, gs_spool *out)
{
    const char *folder = getenv("TMPDIR");
    out->path = gs_format("%s/geosluice-XXXXXX%s", folder && *folder ? folder : P_tmpdir,
                          extension ? extension : "");
    int descriptor = mkostemps(out->path, extension ? (int)strlen(extension) : 0, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    out->is_named = extension;
    if (!extension) {
        unlink(out->path);
        free(out->path);
        out->path = gs_format("/proc/self/fd/%d", descriptor);
    }
    out->file = fdopen(descriptor, "w");
    return out->file;
}

gs_status gs_spool_stream(gs_file_stream *stream, const char *extension, gs_spool *out,
                          gs_error *err)
{
    gs_status status = gs_file_stream_want(stream, 1, err);
    bool written = create(extension, out);
    while (written && status == GS_OK && stream->unread.size > 0) {
        written = fwrite(stream->unread.data, stream->unread.size, 1, out->file) == 1;
        gs_file_stream_consume(stream, stream->unread.size);
        status = gs_file_stream_want(stream, 1, err);
    }
    if (!written || fflush(out->file) != 0)
        return gs_fail(err, GS_FAILED, "cannot be copied to a temporary file: %s", strerror(errno));
    return status;
}

void gs_spool_close(gs_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    if (spool->is_named)
        unlink(spool->path);
    free(spool->path);
    *spool = (gs_spool){0};
}
