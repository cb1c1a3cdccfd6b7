/* The driver of one kind of file system. Each call is one attempt on a path without scheme or host;
 * fs.c adds the waiting, the atomic writes and the name of the file in messages. */
#pragma once
#include "io/fs/fs.h"

/* Makes missing folders. GS_CONFLICT if the file exists. */
typedef gs_status gs_fs_create(void *self, const char *path, gs_bytes contents, gs_error *err);

typedef struct {
    gs_status (*stat)(void *self, const char *path, gs_file_info *out, gs_error *err);
    /* NULL where files appear whole. */
    gs_status (*writer_state)(void *self, const char *path, gs_writer_state *out, gs_error *err);
    /* In any order. */
    gs_status (*list)(void *self, const char *folder, gs_listing *out, gs_error *err);
    gs_status (*read)(void *self, const char *path, gs_buffer *out, gs_error *err);
    gs_status (*read_range)(void *self, const char *path, int64_t offset, size_t size, void *out,
                            gs_error *err);
    gs_fs_create *create;
    /* Makes missing folders. GS_NOT_FOUND if `from` is absent, else GS_CONFLICT if `to` is in the
     * way. */
    gs_status (*rename)(void *self, const char *from, const char *to, bool replace, gs_error *err);
    /* What an object store has in place of the two above: the file appears whole. Without an
     * `idempotency_key` it replaces any other; with one, a file that was put under another key or
     * none is GS_CONFLICT. */
    gs_status (*put)(void *self, const char *path, gs_bytes contents, const char *idempotency_key,
                     gs_error *err);
    /* GS_CONFLICT for a folder that is not empty. */
    gs_status (*remove)(void *self, const char *path, gs_error *err);
    /* NULL where this machine caches nothing. */
    gs_fs_create *create_uncached;
    /* For HDFS, which charges a quota for a whole block while a file is being written: this asks
     * for a block that is no larger than the file needs. NULL elsewhere. */
    gs_fs_create *create_in_small_block;
    void (*close)(void *self);
} gs_fs_driver;

/* It has no state. */
extern const gs_fs_driver gs_fs_local_driver;

extern const gs_fs_driver gs_webhdfs_driver;

extern const gs_fs_driver gs_s3_driver;
gs_status gs_s3_open(gs_bytes name, const gs_fs_options *options, void **out, gs_error *err);

/* Appends `from` to `to`, without a copy if that is new, and leaves `from` empty. */
void gs_fs_move_buffer(gs_buffer *from, gs_buffer *to);

/* The folder that holds `path`, for the caller to free. */
char *gs_fs_parent(const char *path);

/* The failure of a read that runs past the end of its file. */
gs_status gs_fs_fail_short(int64_t offset, size_t size, gs_error *err);
