/* The values that Hive keeps in the names of folders: t/dt=2024-05-17/hour=09/part-0. */
#pragma once
#include "core/column.h"

/* Gives a string column of one row for each such folder above the file at `path`. Free `out`
 * whatever the result. */
gs_status gs_folder_columns(const char *path, gs_columns *out, gs_error *err);
