/* The folders of the local stores: where they lie, who may use them, and when they are removed. */
#pragma once
#include "core/status.h"

#include <stddef.h>

/* A copy of `root`, or if that is NULL the user's cache. NULL, with a warning, if there is none. */
char *gs_store_root(const char *root);

/* Removes the stores in `root` whose owner is a path that is gone, or that lay unused for a month,
 * and then the least recently used until the rest fit in `max_bytes`. The most recent one stays
 * whatever its size, and so does any that is locked. */
void gs_store_evict(const char *root, size_t max_bytes);

/* The caller frees the path. */
char *gs_store_folder_path(const char *root, const char *owner);

/* Makes the folder, closed to other users, and waits up to 10 seconds for its lock. The caller
 * closes `*folder` unless it is negative, whatever the result. */
gs_status gs_store_folder_lock(char *path, int *folder, gs_error *err);

/* Records whose store the folder holds, and that it was used now. */
gs_status gs_store_folder_mark(int folder, const char *owner, gs_error *err);
void gs_store_folder_empty(int folder);
