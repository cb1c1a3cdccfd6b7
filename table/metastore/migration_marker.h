/* The folder of a table that is in a metastore is sealed: its last numbered version is one that no
 * engine can read, and that gives the table's name. The seal takes its place by the same swap as a
 * commit, so every commit by the folder either came before it or fails. */
#pragma once
#include "table/versions.h"

/* Fails if `version` is a seal. */
gs_status gs_migration_marker_refuse(const gs_metadata_versions *versions,
                                     const gs_metadata_version *version, gs_error *err);

/* Fails if the folder has, or has had, another table; GS_CONFLICT if it now has this one. */
gs_status gs_migration_marker_reserve(const gs_metadata_versions *named, gs_error *err);
