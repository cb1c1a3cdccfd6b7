/* The versions of a table that has no metastore: metadata/v<N>.metadata.json, of which the highest
 * number is current. */
#pragma once
#include "table/versions.h"

/* A version with this member is not a table's metadata; see table/handle.h. */
#define GS_MIGRATION_MARKER_KEY "geosluice-seal"

static inline bool gs_is_migration_marker(const gs_metadata_version *version)
{
    return json_object_get(version->metadata, GS_MIGRATION_MARKER_KEY) != NULL;
}

extern const gs_metadata_driver gs_folder_driver;

/* Makes version-hint.text name the current version, which is `known` or later. We never rely on
 * the hint, but some readers look no further. A failure is only logged. */
void gs_folder_mend_hint(const gs_metadata_versions *versions, int64_t known);

/* GS_BAD_CONFIG if the folder holds a table's data or manifests. A new table would not use them, so
 * its orphan cleanup would delete them. */
gs_status gs_folder_check_vacant(const gs_metadata_versions *versions, gs_error *err);

/* Deletes the versions before `known` and the one that it followed. A failure is only logged. */
void gs_folder_remove_old_versions(const gs_metadata_versions *versions, int64_t known);

/* Whether a file of this name is a version or the hint. */
bool gs_folder_owns(const char *name);
