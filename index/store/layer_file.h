/* Built indexes of layer files, kept in the local store under the files' fingerprints, so that any
 * command or table that reads the same file in the same way finds the index built. */
#pragma once
#include "index/load/layer_file.h"
#include "index/polygon/layer.h"

/* gs_layer_file_load and gs_layer_build, with the same result and the same messages in the log
 * whether or not the store has the index. `root` is as for gs_store_open. */
gs_status gs_layer_file_index(const gs_layer_options *options, const char *root, size_t threads,
                              gs_layer **out, gs_error *err);
