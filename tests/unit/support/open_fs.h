#pragma once
#include "io/fs/fs.h"

/* Opens `location` through the servers that WEBHDFS_URL lists, with commas between them. */
gs_status open_test_fs(const char *location, gs_fs **out, gs_error *err);
