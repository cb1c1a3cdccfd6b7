/* One WebHDFS operation, carried to whichever NameNode is active and on to a DataNode. */
#pragma once
#include "io/fs/fs.h"
#include "io/http.h"

#include <stdatomic.h>

typedef struct gs_webhdfs gs_webhdfs;

typedef struct {
    const char *method; /* NULL for GET */
    const char *path;
    const char *query;      /* "op=..." and its parameters, escaped */
    const gs_bytes *upload; /* sent where the redirect points; may be NULL */
} gs_webhdfs_request;

/* `scheme` is hdfs, webhdfs or swebhdfs. After the last two, HOST:PORT is the server's own address.
 * Otherwise, where `options` has no URL, Hadoop's configuration is asked about `cluster`. */
gs_status gs_webhdfs_new(gs_bytes scheme, gs_bytes cluster, const gs_fs_options *options,
                         gs_webhdfs **out, gs_error *err);
void gs_webhdfs_free(gs_webhdfs *client);

/* Tries each server at most once, and turns its exception into a status: GS_BAD_USAGE if it
 * lacks paged listings. Appends the answer to `reply`, unless that is NULL. */
gs_status gs_webhdfs_call(gs_webhdfs *client, const gs_webhdfs_request *request, gs_buffer *reply,
                          gs_error *err);

/* A property of the server that answered last, from its page /conf; empty if it does not show that.
 * The caller frees `*out` in any case. */
gs_status gs_webhdfs_property(gs_webhdfs *client, const char *name, char **out, gs_error *err);

/* What io/hdfs/permissions.c remembers about the cluster. */
typedef struct {
    atomic_bool has_umask;
    atomic_uint umask;
    _Atomic uint64_t known_folders[64]; /* hashes of paths that have been seen to exist */
} gs_webhdfs_permissions;

gs_webhdfs_permissions *gs_webhdfs_permissions_of(gs_webhdfs *client);

/* Appends `path`, escaped for a URL. */
void gs_webhdfs_append_path(gs_buffer *out, const char *path);

/* Gives new files and folders the permissions that Hadoop's own client would. In HDFS it is the
 * client that applies the umask: WebHDFS makes files 644 and folders 755 unless it is told. */

/* Makes `folder` and those above it, where they are missing. */
gs_status gs_webhdfs_make_folder(gs_webhdfs *client, const char *folder, gs_error *err);

/* Makes the folders that a new file at `path` needs, and appends the file's permissions to the
 * `query` of its CREATE. */
gs_status gs_webhdfs_prepare_file(gs_webhdfs *client, const char *path, gs_buffer *query,
                                  gs_error *err);

/* What a WebHDFS refusal means. The HTTP code says little: a standby, safe mode, a file that
 * exists, a full quota and a missing permission are all 403. The server's own words are left out if
 * they repeat one of `secrets`. */
gs_status gs_webhdfs_explain(const gs_http_reply *reply, const gs_strings *secrets, gs_error *err);
