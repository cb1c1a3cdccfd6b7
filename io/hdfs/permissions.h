/* Gives new files and folders the permissions that Hadoop's own client would. In HDFS it is the
 * client that applies the umask: WebHDFS makes files 644 and folders 755 unless it is told. */
#pragma once
#include "io/hdfs/client.h"

/* Makes `folder` and those above it, where they are missing. */
gs_status gs_webhdfs_make_folder(gs_webhdfs *client, const char *folder, gs_error *err);

/* Makes the folders that a new file at `path` needs, and appends the file's permissions to the
 * `query` of its CREATE. */
gs_status gs_webhdfs_prepare_file(gs_webhdfs *client, const char *path, gs_buffer *query,
                                  gs_error *err);
