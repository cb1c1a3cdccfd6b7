#include "ingest/source/files/growth.h"

#include "core/clock.h"

enum {
    /* A writer may close the file between two appends. */
    QUIET_MS = 2000,
    /* Where the file system cannot say whether the file is open, time is the only evidence. */
    QUIET_IF_UNKNOWN_MS = 10 * 1000,
    ABANDONED_MS = 60 * 60 * 1000,
    POLL_MS = 250,
    /* Buffered writers pause at multiples of this. */
    BLOCK_BYTES = 4096,
};

static gs_status watch(gs_fs *fs, const char *path, gs_file_length length, bool looks_cut,
                       bool *out, gs_error *err)
{
    for (;;) {
        gs_writer_state writer;
        gs_file_info info;
        gs_status status = gs_fs_writer_state(fs, path, &writer, err);
        if (status == GS_OK)
            status = gs_fs_stat(fs, path, &info, err);
        if (status != GS_OK)
            return status == GS_NOT_FOUND ? GS_FAILED : status;

        bool is_unknown = writer == GS_WRITER_UNKNOWN;
        bool is_doubtful = looks_cut || (is_unknown && length.bytes % BLOCK_BYTES == 0);
        int64_t age_ms = (gs_now_us() - info.modified_us) / 1000;
        *out = writer == GS_WRITER_OPEN || info.size != length.bytes ||
               (is_doubtful && age_ms < ABANDONED_MS);
        /* The second term ends the wait even if the file system's clock is ahead of ours. */
        int64_t quiet_ms = GS_MAX(age_ms, gs_monotonic_ms() - length.measured_ms);
        if (*out || quiet_ms >= (is_unknown ? QUIET_IF_UNKNOWN_MS : QUIET_MS))
            return GS_OK;
        gs_sleep_ms(POLL_MS);
    }
}

gs_status gs_file_is_being_written(gs_fs *cluster, const char *path, gs_file_length length,
                                   bool looks_cut, bool *out, gs_error *err)
{
    *out = false;
    if (gs_fs_is_object_store(path))
        return GS_OK;
    gs_fs *disk = NULL;
    gs_status status = cluster ? GS_OK : gs_fs_open("/", NULL, &disk, err);
    if (status == GS_OK)
        status = watch(cluster ? cluster : disk, path, length, looks_cut, out, err);
    gs_fs_close(disk);
    return status;
}

bool gs_file_fails_as_unfinished(gs_fs *cluster, const char *path, gs_file_length length,
                                 gs_status failure)
{
    bool is_being_written = false;
    gs_error ignored;
    return failure == GS_BAD_INPUT &&
           gs_file_is_being_written(cluster, path, length, false, &is_being_written, &ignored) ==
               GS_OK &&
           is_being_written;
}
