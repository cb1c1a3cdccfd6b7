/* Finding damage in a table's files. A call fails only if it cannot tell, as in an outage. */
#pragma once
#include "table/manifest_list.h"
#include "table/table.h"

typedef struct {
    char *path;
    char *fault; /* a sentence that names the file */
} gs_damaged_file;

typedef GS_LIST(gs_damaged_file) gs_damaged_files;

/* Adds `path` to `damaged` and yields GS_OK if `status`, with `err`, says that it is damaged. */
gs_status gs_damaged_files_note(gs_damaged_files *damaged, const char *path, gs_status status,
                                const gs_error *err);

/* NULL if it is not among them. */
gs_damaged_file *gs_damaged_files_find(const gs_damaged_files *damaged, const char *path);
void gs_damaged_files_free(gs_damaged_files *damaged);

/* What can be read of the current snapshot's manifest list and manifests. */
typedef struct {
    size_t manifests;
    gs_data_files files; /* of rows and of deletes; no deletes are attached to the former */
    gs_damaged_files damaged;

    /* What the damaged ones list. */
    struct {
        int64_t files, rows;
        gs_period period;
        bool has_deletes;
    } unlisted;
} gs_verified_snapshot;

/* The caller frees `out`, after a failure too. */
gs_status gs_verify_snapshot(const gs_table *table, gs_verified_snapshot *out, gs_error *err);
void gs_verified_snapshot_free(gs_verified_snapshot *snapshot);

/* The manifest lists and manifests that only the other kept snapshots use. */
gs_status gs_verify_history(const gs_table *table, gs_damaged_files *out, gs_error *err);

/* These two fail with the file's fault (gs_is_damage). A file with no checksums of ours is decoded
 * instead, which finds only some damage. */
gs_status gs_verify_parquet(gs_fs *fs, const char *path, int64_t size, bool *has_checksums,
                            gs_error *err);
gs_status gs_verify_data_file(gs_fs *fs, const gs_data_file *file, bool *has_checksums,
                              gs_error *err);
