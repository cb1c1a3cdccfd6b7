/* A user's list of ids, in any format that tables have. */
#pragma once
#include "core/memory.h"

/* Appends the values of the column that `field` names, or else of the only column, which needs no
 * header. They are in the form of gs_id_plain. */
gs_status gs_id_file_read(const char *path, const char *field, gs_strings *out, gs_error *err);
