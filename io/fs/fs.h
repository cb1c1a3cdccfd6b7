/* A file system: the local disk, HDFS through WebHDFS, or a bucket of S3. Paths are absolute URIs,
 * as Iceberg records them ("file:///data/x", "hdfs://cluster/data/x", "s3://bucket/x"), or absolute
 * local paths. Every call is safe on any thread and waits out an outage or, unless it
 * is upkeep's, a full disk (core/backoff.h). */
#pragma once
#include "core/buffer.h"

typedef struct gs_fs gs_fs;

/* Each may be NULL, for its AWS_ variable. */
typedef struct {
    const char *endpoint, *region, *access_key, *secret_key, *session_token;
} gs_s3_options;

typedef struct {
    gs_strings webhdfs; /* the URL of each NameNode or gateway */
    const char *user;   /* NULL for HADOOP_USER_NAME, or else the login name */
    gs_s3_options s3;
    const struct gs_s3_vendor *s3_vendor; /* io/s3/vendor.h; may be NULL */
} gs_fs_options;

typedef struct {
    char *name; /* without its folder */
    bool is_folder;
    int64_t size, modified_us;
} gs_file_info;

typedef GS_LIST(gs_file_info) gs_listing;

/* Opens the file system that `location` lies on, without contacting it. `options` may be NULL; what
 * it points to is borrowed. */
gs_status gs_fs_open(const char *location, const gs_fs_options *options, gs_fs **out,
                     gs_error *err);
void gs_fs_close(gs_fs *fs);

/* The part of `location` after its scheme and host. Compare paths by this: engines spell the same
 * file as "file:/x" and as "file:///x". */
const char *gs_fs_plain_path(const char *location);

/* There, a folder exists only while it holds a file, times are whole seconds, and a rename is a
 * copy and then a removal. */
bool gs_fs_is_object_store(const char *location);

/* Whether the open file is on NFS, SMB or FUSE, where other machines may change or remove it. Also
 * true if the kernel does not say. */
bool gs_fs_is_network_mount(int file);

/* Leaves `out->name` NULL. */
gs_status gs_fs_stat(gs_fs *fs, const char *path, gs_file_info *out, gs_error *err);

typedef enum {
    GS_WRITER_UNKNOWN, /* the file system does not say */
    GS_WRITER_OPEN,
    GS_WRITER_CLOSED,
} gs_writer_state;

/* Whether any process has the file open for writing. */
gs_status gs_fs_writer_state(gs_fs *fs, const char *path, gs_writer_state *out, gs_error *err);

/* In order of name. A folder that does not exist is empty. */
gs_status gs_fs_list(gs_fs *fs, const char *folder, gs_listing *out, gs_error *err);
void gs_listing_free(gs_listing *listing);

/* Appends the whole file to `out`. */
gs_status gs_fs_read(gs_fs *fs, const char *path, gs_buffer *out, gs_error *err);

/* Reads exactly `size` bytes. GS_BAD_INPUT if the file ends first. */
gs_status gs_fs_read_range(gs_fs *fs, const char *path, int64_t offset, size_t size, void *out,
                           gs_error *err);

/* The three ways to write make missing folders, and the file is durable when they return. A crash
 * may leave a file ".UUID.tmp" beside it, which is safe to remove. */

/* For a name that nobody else uses. A crash may leave a short file. */
gs_status gs_fs_write(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err);

/* The same for a file that will not be read soon, and is not worth this machine's memory. */
gs_status gs_fs_write_uncached(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err);

/* Readers see the old contents or the new, whole. */
gs_status gs_fs_replace(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err);

/* Creates the file, whole, unless it exists: of racing writers one gets GS_OK and the others
 * GS_CONFLICT, even if replies are lost. Any other failure leaves the outcome unknown. */
gs_status gs_fs_publish(gs_fs *fs, const char *path, gs_bytes contents, gs_error *err);

/* Never replaces: GS_CONFLICT if both exist. Succeeds if only `to` exists, so it can be repeated.
 */
gs_status gs_fs_rename(gs_fs *fs, const char *from, const char *to, gs_error *err);

/* Removes a file or an empty folder. One that does not exist is no failure; a folder that is not
 * empty stays, and is GS_CONFLICT except on an object store. */
gs_status gs_fs_remove(gs_fs *fs, const char *path, gs_error *err);

/* Makes one attempt to write a byte to a temporary file in `folder`, and never waits. */
gs_status gs_fs_check_writable(gs_fs *fs, const char *folder, gs_error *err);

/* Compares this machine's clock with the date that a temporary file in `folder` is given. Does
 * nothing if that was done within a minute, by a clock that has not been set since. */
gs_status gs_fs_measure_clock(gs_fs *fs, const char *folder, gs_error *err);

/* How far the file system's clock is ahead of ours, and what it reads. Until a difference has been
 * measured, there is none. */
int64_t gs_fs_clock_skew_us(const gs_fs *fs);
int64_t gs_fs_now_us(const gs_fs *fs);
