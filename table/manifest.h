/* Reading and writing manifests. */
#pragma once
#include "table/entry.h"
#include "table/manifest_list.h"

/* Appends the manifest's live files to `out`, and after a failure none. */
gs_status gs_manifest_read(gs_fs *fs, const json_t *metadata, const gs_manifest *manifest,
                           gs_data_files *out, gs_error *err);

typedef struct {
    gs_entry_state state;
    const gs_data_file *file;
} gs_manifest_entry;

typedef GS_LIST(gs_manifest_entry) gs_manifest_entries;

/* Writes a manifest of one or more data files, whose spec is writable. `manifest` comes with its
 * path, spec id, snapshot id and sequence number, and is given the rest. */
gs_status gs_manifest_write(gs_fs *fs, const json_t *metadata, const gs_manifest_entries *entries,
                            gs_manifest *manifest, gs_error *err);
