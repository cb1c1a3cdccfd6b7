/* The inside of a table handle, for the files of table/. */
#pragma once
#include "table/metadata_json.h"
#include "table/table.h"
#include "table/versions.h"

enum {
    GS_ICEBERG_FORMAT_VERSION = 2
};

struct gs_table {
    gs_metadata_versions versions;
    gs_metadata_version version;
    json_t *metadata; /* the version's, and never changed: a commit makes a new tree */
    gs_schema schema;
    gs_strings sorted_by;
};

/* It has no version until a reload or a swap. */
gs_table *gs_table_new_handle(gs_fs *fs, const char *location, gs_table_name name);

/* A handle for reading one version, which it takes on success. Format version 1 is accepted too. */
gs_status gs_table_open_version(gs_fs *fs, gs_metadata_version *version, gs_table **out,
                                gs_error *err);

/* As gs_table_refresh, leaving the hint alone. */
gs_status gs_table_reload(gs_table *table, gs_error *err);

/* Makes `metadata` the table's next version, and moves the handle on, unless another writer got
 * there first. After a failure the outcome is unknown. */
gs_status gs_table_swap(gs_table *table, json_t *metadata, bool *won, gs_error *err);

/* GS_BAD_CONFIG if the metastore lacks the name's database. */
gs_status gs_table_check_database(const gs_metadata_versions *named, gs_error *err);

/* The migration marker closes the folder of a table that is in a metastore. It is a last numbered
 * version that no engine can read, and that gives the table's name. It is written by the same swap
 * as a commit, so every commit through the folder either came before it or fails. */

/* Fails if the folder of a new table has, or has had, another table; GS_CONFLICT if it now has this
 * one. Writes nothing. */
gs_status gs_migration_marker_check(const gs_metadata_versions *named, gs_error *err);

/* The same, and marks the folder. */
gs_status gs_migration_marker_reserve(const gs_metadata_versions *named, gs_error *err);

/* Marks the folder of a table that the metastore has just made. */
gs_status gs_migration_marker_add(const gs_metadata_versions *named, gs_error *err);
