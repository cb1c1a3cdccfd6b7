#include "io/fs/spill.h"

#include "core/backoff.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct gs_spill {
    int file;
    int64_t size;
    gs_buffer encoded;
};

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    /* /tmp is often memory. */
    return chosen && *chosen ? chosen : "/var/tmp";
}

static gs_status failure(int code, gs_error *err)
{
    gs_error_set(err, "cannot set rows aside in %s (TMPDIR): %s", folder(), strerror(code));
    bool is_full = code == ENOSPC || code == EDQUOT;
    return is_full ? gs_name_outage(err, GS_UNAVAILABLE, GS_OUTAGE_NO_SPACE) : GS_FAILED;
}

gs_status gs_spill_open(gs_spill **out, gs_error *err)
{
    char *path = gs_format("%s/geosluice-XXXXXX", folder());
    int file = mkostemp(path, O_CLOEXEC);
    gs_status status = file >= 0 && unlink(path) == 0 ? GS_OK : failure(errno, err);
    free(path);
    *out = status == GS_OK ? gs_new(gs_spill, .file = file) : NULL;
    return status;
}

void gs_spill_close(gs_spill *spill)
{
    if (!spill)
        return;
    close(spill->file);
    gs_buffer_free(&spill->encoded);
    free(spill);
}

int64_t gs_spill_size(const gs_spill *spill)
{
    return spill ? spill->size : 0;
}

gs_status gs_spill_write(gs_spill *spill, const gs_batch *rows, gs_spill_extent *out, gs_error *err)
{
    spill->encoded.size = 0;
    gs_batch_encode(rows, &spill->encoded);
    *out = (gs_spill_extent){spill->size, spill->encoded.size};

    gs_status status = GS_OK;
    gs_backoff backoff = {0};
    do {
        ssize_t written = pwrite(spill->file, spill->encoded.data, out->size, out->offset);
        int code = written < 0 ? errno : ENOSPC;
        status = (size_t)written == out->size ? GS_OK : failure(code, err);
    } while (gs_backoff_retry(&backoff, status, err));
    spill->size += (int64_t)out->size;
    return status;
}

gs_status gs_spill_read(const gs_spill *spill, gs_spill_extent extent, gs_batch *rows,
                        gs_error *err)
{
    char *encoded = gs_resize(NULL, extent.size, 1);
    ssize_t got = pread(spill->file, encoded, extent.size, extent.offset);
    gs_status status = (size_t)got == extent.size ? GS_OK : failure(got < 0 ? errno : EIO, err);
    if (status == GS_OK && rows->rows == 0) {
        gs_batch_decode((gs_bytes){encoded, extent.size}, rows);
    } else if (status == GS_OK) {
        gs_batch piece = gs_batch_like(rows);
        gs_batch_decode((gs_bytes){encoded, extent.size}, &piece);
        gs_batch_append(rows, &piece, 0, piece.rows);
        gs_batch_free(&piece);
    }
    free(encoded);
    return status;
}
