/* The files beside the catalog's table that hold Items' quick-looks. An Item has at most two: one
 * that was fetched and is cached, and one that was copied from a provider's folder and is kept. */
#pragma once
#include "catalog/catalog.h"

enum {
    GS_QUICKLOOK_FOLDERS = 16 /* of each of the two kinds: one for each hexadecimal digit */
};

/* Thumbnails come first, then overviews. NULL past the last. */
const json_t *gs_quicklook_asset(const json_t *item, size_t index);

/* `location` is the catalog's. The caller frees the path. */
char *gs_quicklook_cached_path(const char *location, const json_t *item);
char *gs_quicklook_kept_path(const char *location, const json_t *item);

/* Updates `unused`, the paths to remove after a commit, for a change from the stored Item `before`
 * to `after`. `before` is empty for an addition, and `after` is NULL for a deletion. */
void gs_quicklook_files_note_change(const char *location, gs_bytes before, const json_t *after,
                                    gs_strings *unused);

/* A failure is only logged, because the commit stands. */
void gs_quicklook_files_remove(gs_fs *fs, const gs_strings *paths);
