/* Which of a snapshot's delete files apply to a data file. */
#pragma once
#include "table/entry.h"
#include "table/manifest_list.h"

typedef gs_data_files gs_delete_index; /* by partition, then by path */

/* Loads those that may apply to files of `period`. The caller frees `out`, after a failure too. */
gs_status gs_delete_index_load(gs_fs *fs, const json_t *metadata, const gs_manifests *manifests,
                               gs_period period, gs_delete_index *out, gs_error *err);

/* In an order that depends only on the files. The caller frees the array, and not its files. */
gs_data_files gs_delete_index_find(const gs_delete_index *index, const gs_data_file *file);

/* Frees, in their places, the manifests whose delete files apply to no live file, and appends those
 * delete files to `dropped`. */
gs_status gs_drop_unused_deletes(gs_fs *fs, const json_t *metadata, gs_manifests *manifests,
                                 gs_data_files *dropped, gs_error *err);
