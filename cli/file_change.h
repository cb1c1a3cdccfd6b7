/* The options that say what a changed layer or cell file means. */
#pragma once
#include "cli/arguments.h"
#include "enrich/reference/reference.h"

/* clang-format off */
#define GS_FILE_CHANGE_OPTIONS \
    {"changed-from", "TIME", "a changed layer or cell file holds from this time", 0}, \
    {"changed-always", NULL, "a changed layer or cell file holds for all time", 0}
/* clang-format on */

gs_status gs_read_file_change(const gs_arguments *arguments, gs_file_change *change,
                              int64_t *from_us, gs_error *err);
