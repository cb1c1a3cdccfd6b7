/* An Iceberg v2 table, as of its last refresh. A handle belongs to one thread at a time; what its
 * getters return lasts until the next refresh or commit. */
#pragma once
#include "table/data_file.h"
#include "table/metastore/metastore.h"

typedef struct gs_table gs_table;

/* Both borrow `fs`. GS_NOT_FOUND if there is no table; GS_CONFLICT if there is one already. A new
 * table numbers the fields itself, and is refused a folder that holds data (GS_BAD_CONFIG). */
gs_status gs_table_open(gs_fs *fs, const char *location, gs_table **out, gs_error *err);
gs_status gs_table_create(gs_fs *fs, const char *location, const gs_schema *schema,
                          const gs_table_layout *layout, gs_table **out, gs_error *err);
void gs_table_close(gs_table *table);

/* The same, for a table that may be in a metastore. They borrow what `name` points to. */
gs_status gs_table_open_named(gs_fs *fs, const char *location, gs_table_name name, gs_table **out,
                              gs_error *err);
gs_status gs_table_create_named(gs_fs *fs, const char *location, gs_table_name name,
                                const gs_schema *schema, const gs_table_layout *layout,
                                gs_table **out, gs_error *err);

/* Ask the metastore where a table lies (GS_NOT_FOUND if there is none), and where a new one would
 * (GS_CONFLICT, perhaps, if there is one). The second may not be where it is then made, but is on
 * that file system. The caller frees `*out`. */
gs_status gs_table_locate(gs_table_name name, char **out, gs_error *err);
gs_status gs_table_locate_new(gs_table_name name, char **out, gs_error *err);

/* If so, nothing may be written to the folder of a new table before it is made. */
bool gs_table_is_made_by_metastore(gs_table_name name);

/* Another handle on the same table, as for another thread. Safe beside any use of `table`. */
gs_status gs_table_open_again(const gs_table *table, gs_table **out, gs_error *err);

/* Moves the table in a folder into a metastore, after which nobody can commit to it by its folder.
 * If it fails, it can be repeated. GS_NOT_FOUND if there is no table; GS_CONFLICT if it has been
 * moved already. */
gs_status gs_table_register(gs_fs *fs, const char *location, gs_table_name name, gs_error *err);

/* Moves to the newest version, and mends a version hint that lags. GS_FAILED, here and in a commit,
 * if the table has been deleted or another has taken its place. */
gs_status gs_table_refresh(gs_table *table, gs_error *err);

/* Deletes the earlier metadata versions but the last, as later commits would have. It is the one
 * way to free space that takes no commit. */
void gs_table_remove_old_versions(const gs_table *table);

const char *gs_table_uuid(const gs_table *table);
const char *gs_table_location(const gs_table *table); /* an absolute URI */
gs_table_name gs_table_name_of(const gs_table *table);
gs_fs *gs_table_fs(const gs_table *table);
const gs_schema *gs_table_schema(const gs_table *table);

/* The stored partitioning and sort order; the encoding is not stored. Fails if another engine has
 * partitioned the table by anything but the hour or the day. */
gs_status gs_table_stored_layout(const gs_table *table, gs_table_layout *out, gs_error *err);

/* NULL if it is not set. */
const char *gs_table_property(const gs_table *table, const char *key);

/* Whether `text` stands anywhere in the metadata, as in a property or a kept snapshot's summary. */
bool gs_table_mentions(const gs_table *table, gs_bytes text);

typedef struct gs_snapshot gs_snapshot;

/* NULL if the table has no snapshot, or the parent has expired or never was. */
const gs_snapshot *gs_table_current_snapshot(const gs_table *table);
const gs_snapshot *gs_table_parent_snapshot(const gs_table *table, const gs_snapshot *snapshot);
const gs_snapshot *gs_table_find_snapshot(const gs_table *table, int64_t id);

int64_t gs_snapshot_id(const gs_snapshot *snapshot);
int64_t gs_snapshot_sequence_number(const gs_snapshot *snapshot);
int64_t gs_snapshot_time_us(const gs_snapshot *snapshot);
const char *gs_snapshot_summary(const gs_snapshot *snapshot, const char *key);

/* A count in the summary, such as "total-records"; 0 if that is absent or `snapshot` is NULL. */
long long gs_snapshot_count(const gs_snapshot *snapshot, const char *key);
