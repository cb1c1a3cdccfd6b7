/* A snapshot's list of manifests. */
#pragma once
#include "table/layout.h"

typedef enum {
    GS_ENTRY_EXISTING,
    GS_ENTRY_ADDED,
    GS_ENTRY_DELETED,
    GS_ENTRY_STATES,
} gs_entry_state;

/* The values that one partition field takes in a manifest. A bound with no data is absent. */
typedef struct {
    bool has_null, has_nan;
    gs_buffer bounds[2];
} gs_partition_summary;

typedef struct {
    char *path;
    int64_t size;
    int32_t spec_id;
    bool of_deletes;
    int64_t snapshot_id, sequence_number, least_sequence_number;
    int64_t files[GS_ENTRY_STATES], rows[GS_ENTRY_STATES];
    GS_LIST(gs_partition_summary) partitions;
} gs_manifest;

typedef GS_LIST(gs_manifest) gs_manifests;

static inline int64_t gs_manifest_live_files(const gs_manifest *manifest)
{
    return manifest->files[GS_ENTRY_EXISTING] + manifest->files[GS_ENTRY_ADDED];
}

static inline int64_t gs_manifest_live_rows(const gs_manifest *manifest)
{
    return manifest->rows[GS_ENTRY_EXISTING] + manifest->rows[GS_ENTRY_ADDED];
}

/* The instants that its files may hold. */
gs_period gs_manifest_period(const gs_manifest *manifest, const json_t *metadata);

void gs_manifest_free(gs_manifest *manifest);
void gs_manifests_free(gs_manifests *manifests);

/* A NULL `snapshot` has no manifests. The caller frees `out`, after a failure too. */
gs_status gs_manifest_list_read(gs_fs *fs, const json_t *snapshot, gs_manifests *out,
                                gs_error *err);

/* Writes the file that `snapshot` names, leaving out the manifests that have been freed. */
gs_status gs_manifest_list_write(gs_fs *fs, const json_t *snapshot, const gs_manifests *manifests,
                                 gs_error *err);
