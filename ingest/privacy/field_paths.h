/* Matching the paths of private fields against the names in a record. The match is loose, since a
 * spelling that it misses is an id stored in the clear. It ignores letter case, spaces and
 * punctuation, as the search for the time and the position does, and the suffixes that we add. */
#pragma once
#include "core/buffer.h"

typedef struct {
    const char *rest; /* of a folded path */
    bool *found;      /* set when the path ends at a field */
} gs_field_path;

typedef GS_LIST(gs_field_path) gs_field_paths;

/* The form in which names and paths are compared. The caller frees it. */
char *gs_field_path_fold(gs_bytes path);

/* Whether any of `paths` ends at the field `name`. Adds those that lead into it to `inner`.
 * `is_numbered` is as in gs_column. */
bool gs_field_paths_follow(const gs_field_paths *paths, const char *name, bool is_numbered,
                           gs_field_paths *inner);

typedef enum {
    GS_PATH_LEADS_ELSEWHERE,
    GS_PATH_LEADS_INTO,
    GS_PATH_ENDS_THERE
} gs_field_match;

/* The same for one path that is not folded. */
gs_field_match gs_field_path_match(const char *path, const char *name);
