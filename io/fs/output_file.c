#include "io/fs/output_file.h"

#include "core/random.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WRITEBACK_BYTES = 8 << 20
};

struct gs_output_file {
    int descriptor;
    char *path;
    char *draft_path; /* NULL if bytes go straight to `path` */
    bool draft_is_named;
    size_t dirty_bytes; /* written since the last writeback began */
};

static gs_status fail(const gs_output_file *file, gs_error *err)
{
    return gs_fail(err, GS_FAILED, "cannot write %s: %s", file->path, strerror(errno));
}

/* An unnamed temporary file (O_TMPFILE) vanishes however the process ends. Not every file system
 * has them. */
static void open_draft(gs_output_file *file)
{
    char *copy = gs_strdup(file->path), *folder = dirname(copy);
    file->draft_path = gs_format("%s/.%s.part", folder, gs_uuid_new().text);
    file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    file->draft_is_named = file->descriptor < 0;
    if (file->draft_is_named)
        file->descriptor = open(file->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    free(copy);
}

gs_status gs_output_file_open(const char *path, gs_output_file **out, gs_error *err)
{
    gs_output_file *file = gs_alloc(1, sizeof *file);
    struct stat old;
    bool is_stdout = !path || strcmp(path, "-") == 0, exists = !is_stdout && stat(path, &old) == 0;
    if (is_stdout) {
        file->path = gs_strdup("to standard output");
        file->descriptor = dup(STDOUT_FILENO);
    } else if (exists && !S_ISREG(old.st_mode)) {
        file->path = gs_strdup(path);
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        char *target = realpath(path, NULL);
        file->path = target ? target : gs_strdup(path);
        open_draft(file);
        if (exists && file->descriptor >= 0)
            fchmod(file->descriptor, old.st_mode & 0777);
    }
    gs_status status = file->descriptor < 0 ? fail(file, err) : GS_OK;
    return gs_hand_over(status, file, gs_output_file_close, out);
}

/* Starts writing the dirty pages now, so that the final fsync has little left to wait for. That
 * fsync also reports a failure of this writeback. */
static void start_writeback(gs_output_file *file)
{
    sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    file->dirty_bytes = 0;
}

gs_status gs_output_file_drain(gs_output_file *file, gs_buffer *pending, gs_error *err)
{
    for (size_t done = 0; done < pending->size;) {
        ssize_t written = write(file->descriptor, pending->data + done, pending->size - done);
        if (written < 0 && errno != EINTR)
            return fail(file, err);
        done += (size_t)GS_MAX(written, 0);
    }
    file->dirty_bytes += pending->size;
    if (file->draft_path && file->dirty_bytes >= WRITEBACK_BYTES)
        start_writeback(file);
    pending->size = 0;
    return GS_OK;
}

gs_status gs_output_file_finish(gs_output_file *file, gs_error *err)
{
    if (!file->draft_path)
        return GS_OK;
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", file->descriptor);
    if (fsync(file->descriptor) != 0 ||
        (!file->draft_is_named &&
         linkat(AT_FDCWD, self, AT_FDCWD, file->draft_path, AT_SYMLINK_FOLLOW) != 0) ||
        rename(file->draft_path, file->path) != 0)
        return fail(file, err);
    return GS_OK;
}

void gs_output_file_close(gs_output_file *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->draft_path)
        unlink(file->draft_path);
    free(file->draft_path);
    free(file->path);
    free(file);
}

gs_status gs_output_file_write(const char *path, gs_buffer *contents, gs_error *err)
{
    gs_output_file *file = NULL;
    gs_status status = gs_output_file_open(path, &file, err);
    if (status == GS_OK)
        status = gs_output_file_drain(file, contents, err);
    if (status == GS_OK)
        status = gs_output_file_finish(file, err);
    gs_output_file_close(file);
    return status;
}
