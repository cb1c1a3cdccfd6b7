/* The migration marker closes the folder of a table that is in a metastore. It is a last numbered
 * version that no engine can read, and that gives the table's name. It is written by the same swap
 * as a commit, so every commit through the folder either came before it or fails. */
#pragma once
#include "table/versions.h"

/* Marks the folder of a new table. Fails if the folder has, or has had, another table; GS_CONFLICT
 * if it now has this one. */
gs_status gs_migration_marker_reserve(const gs_metadata_versions *named, gs_error *err);
