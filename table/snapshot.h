/* Making a snapshot: its manifests, their list and its summary. */
#pragma once
#include "table/entry.h"

typedef GS_LIST(const gs_data_file *) gs_borrowed_files;

typedef struct {
    gs_borrowed_files added, removed;
    gs_strings dropped_manifests; /* or the manifest list */
    bool is_rewrite;
    json_t *summary;
} gs_file_changes;

/* Writes the files of a snapshot that follows the current one of `metadata`, and notes them in
 * `written`, after a failure too. Reorders `changes->removed`. */
gs_status gs_snapshot_write(gs_fs *fs, const json_t *metadata, gs_file_changes *changes,
                            gs_strings *written, json_t **out, gs_error *err);
