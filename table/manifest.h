/* Reading and writing manifests, and the snapshots that list them. */
#pragma once
#include "table/entry.h"
#include "table/manifest_list.h"

/* For a new manifest ("files") or manifest list ("snap"). The caller frees it. */
char *gs_manifest_new_path(const json_t *metadata, const char *kind);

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

/* ---- Making a snapshot: its manifests, their list and its summary ---- */
typedef GS_LIST(const gs_data_file *) gs_borrowed_files;

typedef struct {
    gs_borrowed_files added, removed;
    gs_strings dropped_manifests; /* or the manifest list */
    bool is_rewrite, scrubs_manifests;
    json_t *summary;
} gs_file_changes;

/* Writes the files of a snapshot that follows the current one of `metadata`, and notes them in
 * `written`, after a failure too. Reorders `changes->removed`. */
gs_status gs_snapshot_write(gs_fs *fs, const json_t *metadata, gs_file_changes *changes,
                            gs_strings *written, json_t **out, gs_error *err);
