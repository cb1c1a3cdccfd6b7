/* The delegation tokens that YARN gives a container, in the file HADOOP_TOKEN_FILE_LOCATION. */
#pragma once
#include "core/buffer.h"

/* Finds a token for HDFS that was issued for one of `services`, each a nameservice or a HOST:PORT.
 * `*out` is as a URL takes it, or NULL if there is none; the caller frees it. */
gs_status gs_hadoop_find_token(const gs_strings *services, char **out, gs_error *err);
