/* Finding input files as Hadoop's tools do. In these listings, a name is a whole path. */
#pragma once
#include "io/fs/fs.h"

/* Whether `location` is a URI, other than of a local file. */
bool gs_fs_is_remote(const char *location);

/* The scheme and host of a remote location, and otherwise "". The caller frees it. */
char *gs_fs_cluster_of(const char *location);

/* The canonical path of a folder, which need not exist: with no spare slashes and, if it is local,
 * no scheme and no links. The caller frees it. */
char *gs_fs_resolve(const char *folder);

/* Adds the files at any depth below `folder`, in order of name, but for those that are empty or
 * hidden (_SUCCESS, _temporary/, .part.crc). Refuses a table whose rows are not simply those of
 * its files. `drafts`, unless NULL, gets the temporary files of writes that did not finish. */
gs_status gs_fs_walk(gs_fs *fs, const char *folder, gs_listing *out, gs_strings *drafts,
                     gs_error *err);

/* Adds the files that `pattern` matches from `folder`, with * ? [a-z] and {a,b}, and walks the
 * folders that it matches. A lone * passes over what is hidden. Refuses what
 * gs_fs_check_outside_tables does. */
gs_status gs_fs_glob(gs_fs *fs, const char *folder, const char *pattern, gs_listing *out,
                     gs_error *err);

/* Whether gs_fs_glob would walk the folder `target`, which need not exist yet. */
bool gs_fs_glob_reaches(const char *folder, const char *pattern, const char *target);

/* Refuses files that lie at any depth within an Iceberg, Delta Lake or Hudi table. */
gs_status gs_fs_check_outside_tables(gs_fs *fs, const gs_listing *files, gs_error *err);

/* Drops the symbolic links to local files that are listed too. */
void gs_fs_drop_links(gs_listing *files);
