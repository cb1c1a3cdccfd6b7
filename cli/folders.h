/* Folders that are named on the command line in place of files. */
#pragma once
#include "core/memory.h"

/* Adds `paths` to `out`, with each local folder replaced by the files below it that are neither
 * empty nor hidden. Free `out` whatever the result. */
gs_status gs_expand_folders(const gs_strings *paths, gs_strings *out, gs_error *err);
