/* Repairs a snapshot whose manifests, or whose manifest list, cannot be read. */
#pragma once
#include "sink/check/repair.h"

/* Finds the data files that they listed in the table's folder, and commits a snapshot that lists
 * them anew. Earlier snapshots are forgotten. */
gs_status gs_rebuild_manifests(gs_table *table, const gs_verified_snapshot *snapshot,
                               const gs_check_options *options, gs_repair_outcome *out,
                               gs_error *err);
