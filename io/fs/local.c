#include "core/timestamp.h"
#include "io/fs/driver.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    READ_STEP_BYTES = 4096,
    BLOCK_BYTES = 4096,
    /* Upkeep removes empty folders, perhaps one that was just made for a new file. */
    FOLDER_ATTEMPTS = 3,
};

/* The helpers below return 0 or an errno value, which this turns into a status. */
static gs_status outcome(int error, gs_error *err)
{
    if (error == 0)
        return GS_OK;
    char text[128];
    gs_error_set(err, "%s", strerror_r(error, text, sizeof text));
    switch (error) {
    case ENOENT:
        return GS_NOT_FOUND;
    case EEXIST:
    case ENOTEMPTY:
        return GS_CONFLICT;
    case ENOSPC:
    case EDQUOT:
        return gs_name_outage(err, GS_UNAVAILABLE, GS_OUTAGE_NO_SPACE);
    default:
        return GS_FAILED;
    }
}

static int error_of(int result)
{
    return result < 0 ? errno : 0;
}

/* Makes the name of `path` durable, which syncing the file does not. */
static int sync_parent(const char *path)
{
    char *parent = gs_fs_parent(path);
    int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = folder < 0 ? errno : error_of(fsync(folder));
    if (folder >= 0)
        close(folder);
    free(parent);
    return error;
}

static int make_parents(const char *path)
{
    char *parent = gs_fs_parent(path);
    int error = error_of(mkdir(parent, 0777));
    if (error == ENOENT && strcmp(parent, path) != 0) {
        error = make_parents(parent);
        if (error == 0)
            error = error_of(mkdir(parent, 0777));
    }
    if (error == 0 || error == EEXIST)
        error = sync_parent(parent);
    free(parent);
    return error;
}

/* The date must be the file system's own, since our clock is checked against it. A preloaded
 * library that shifts a process's clock, such as libfaketime, also shifts what stat() returns. */
static int describe(int folder, const char *path, gs_file_info *out)
{
    struct statx info;
    if (statx(folder, path, 0, STATX_TYPE | STATX_SIZE | STATX_MTIME, &info) != 0)
        return errno;
    bool is_folder = S_ISDIR(info.stx_mode);
    *out = (gs_file_info){
        .is_folder = is_folder,
        .size = is_folder ? 0 : (int64_t)info.stx_size,
        .modified_us = info.stx_mtime.tv_sec * GS_SECOND_US + info.stx_mtime.tv_nsec / 1000,
    };
    return 0;
}

static gs_status local_stat(void *self, const char *path, gs_file_info *out, gs_error *err)
{
    (void)self;
    return outcome(describe(AT_FDCWD, path, out), err);
}

bool gs_fs_is_network_mount(int file)
{
    /* From statfs(2). The kernel headers that packages are built with lack the last three. */
    const long nfs = 0x6969, cifs = 0xFF534D42, smb2 = 0xFE534D42, fuse = 0x65735546;
    struct statfs mount;
    return fstatfs(file, &mount) != 0 || mount.f_type == nfs || mount.f_type == cifs ||
           mount.f_type == smb2 || mount.f_type == fuse;
}

/* Linux refuses a read lease with EAGAIN while the file is open for writing. Only the file's owner
 * may ask for one. A network mount refuses leases for reasons of its own. */
static gs_status local_writer_state(void *self, const char *path, gs_writer_state *out,
                                    gs_error *err)
{
    (void)self;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return outcome(errno, err);
    /* A writer that breaks the lease raises this signal, which is ignored, in place of SIGIO. */
    fcntl(file, F_SETSIG, SIGURG);
    int error = gs_fs_is_network_mount(file) ? ENOTSUP : error_of(fcntl(file, F_SETLEASE, F_RDLCK));
    *out = error == 0 ? GS_WRITER_CLOSED : error == EAGAIN ? GS_WRITER_OPEN : GS_WRITER_UNKNOWN;
    close(file);
    return GS_OK;
}

static int list_entries(DIR *folder, gs_listing *out)
{
    int descriptor = dirfd(folder);
    if (descriptor < 0)
        return errno;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        gs_file_info file;
        int error = describe(descriptor, entry->d_name, &file);
        if (error == 0) {
            file.name = gs_strdup(entry->d_name);
            *gs_list_add(out) = file;
        } else if (error != ENOENT) {
            return error;
        }
    }
}

static gs_status local_list(void *self, const char *path, gs_listing *out, gs_error *err)
{
    (void)self;
    DIR *folder = opendir(path);
    if (!folder)
        return outcome(errno, err);
    int error = list_entries(folder, out);
    closedir(folder);
    return outcome(error, err);
}

static int read_to_end(int file, gs_buffer *out)
{
    struct stat info;
    if (fstat(file, &info) != 0)
        return errno;
    gs_buffer_reserve(out, (size_t)info.st_size + READ_STEP_BYTES);
    for (;;) {
        gs_buffer_reserve(out, READ_STEP_BYTES);
        ssize_t got =
            TEMP_FAILURE_RETRY(read(file, out->data + out->size, out->capacity - out->size));
        if (got <= 0)
            return got < 0 ? errno : 0;
        out->size += (size_t)got;
    }
}

static gs_status local_read(void *self, const char *path, gs_buffer *out, gs_error *err)
{
    (void)self;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return outcome(errno, err);
    int error = read_to_end(file, out);
    close(file);
    return outcome(error, err);
}

static gs_status local_read_range(void *self, const char *path, int64_t offset, size_t size,
                                  void *out, gs_error *err)
{
    (void)self;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return outcome(errno, err);
    gs_status status = GS_OK;
    for (size_t done = 0; done < size && status == GS_OK;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(file, (char *)out + done, size - done, offset + (off_t)done));
        if (got > 0)
            done += (size_t)got;
        else
            status = got < 0 ? outcome(errno, err) : gs_fs_fail_short(offset, size, err);
    }
    close(file);
    return status;
}

static int write_durably(int file, gs_bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(file, contents.data + done, contents.size - done));
        if (put < 0)
            return errno;
        done += (size_t)put;
    }
    return error_of(fsync(file));
}

/* Sends whole blocks straight to the disk, and returns the rest. That is everything if the file
 * system or the memory's alignment forbids it, or if it fails: the ordinary write then says why. */
static gs_bytes write_past_cache(int file, gs_bytes contents)
{
    if (fcntl(file, F_SETFL, O_DIRECT) != 0)
        return contents;
    ssize_t put = write(file, contents.data, contents.size / BLOCK_BYTES * BLOCK_BYTES);
    fcntl(file, F_SETFL, 0);
    return put > 0 ? (gs_bytes){contents.data + put, contents.size - (size_t)put} : contents;
}

static int create_file(const char *path, gs_bytes contents, bool is_cached)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return errno;
    int error = write_durably(file, is_cached ? contents : write_past_cache(file, contents));
    if (close(file) != 0 && error == 0)
        error = errno;
    if (error != 0)
        unlink(path); /* on a full disk, the remains would take the room that a retry needs */
    return error ? error : sync_parent(path);
}

static int create_with_parents(const char *path, gs_bytes contents, bool is_cached)
{
    int error = create_file(path, contents, is_cached);
    for (int attempt = 0; error == ENOENT && attempt < FOLDER_ATTEMPTS; attempt++) {
        error = make_parents(path);
        if (error == 0)
            error = create_file(path, contents, is_cached);
    }
    return error;
}

static gs_status local_create(void *self, const char *path, gs_bytes contents, gs_error *err)
{
    (void)self;
    return outcome(create_with_parents(path, contents, true), err);
}

static gs_status local_create_uncached(void *self, const char *path, gs_bytes contents,
                                       gs_error *err)
{
    (void)self;
    return outcome(create_with_parents(path, contents, false), err);
}

/* Hadoop keeps a checksum beside each local file that it writes, and refuses the file once the two
 * disagree. */
static void remove_hadoop_checksum(const char *path)
{
    const char *name = basename(path);
    char *checksum = gs_format("%.*s.%s.crc", (int)(name - path), path, name);
    unlink(checksum);
    free(checksum);
}

static int move(const char *from, const char *to, bool replace)
{
    if (replace)
        remove_hadoop_checksum(to);
    int error = error_of(renameat2(AT_FDCWD, from, AT_FDCWD, to, replace ? 0 : RENAME_NOREPLACE));
    /* NFS lacks the flag, but its links never replace either. */
    if (error == EINVAL && !replace)
        error = link(from, to) != 0 ? errno : error_of(unlink(from));
    return error ? error : sync_parent(to);
}

static gs_status local_rename(void *self, const char *from, const char *to, bool replace,
                              gs_error *err)
{
    (void)self;
    int error = move(from, to, replace);
    for (int attempt = 0; error == ENOENT && attempt < FOLDER_ATTEMPTS && access(from, F_OK) == 0;
         attempt++) {
        error = make_parents(to);
        if (error == 0)
            error = move(from, to, replace);
    }
    return outcome(error, err);
}

static gs_status local_remove(void *self, const char *path, gs_error *err)
{
    (void)self;
    remove_hadoop_checksum(path);
    return outcome(error_of(remove(path)), err);
}

const gs_fs_driver gs_fs_local_driver = {
    .stat = local_stat,
    .writer_state = local_writer_state,
    .list = local_list,
    .read = local_read,
    .read_range = local_read_range,
    .create = local_create,
    .rename = local_rename,
    .remove = local_remove,
    .create_uncached = local_create_uncached,
    .close = free,
};
