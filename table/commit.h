/* Committing a change to a table, atomically and with optimistic concurrency. */
#pragma once
#include "core/json.h"
#include "table/table.h"

typedef struct gs_table_change gs_table_change;

/* Says what to change, given the table as it is now. It is called again whenever another writer
 * gets in first, so the checks that it makes hold at the moment of the commit. A failure ends the
 * commit with that status; an empty change commits nothing. */
typedef gs_status gs_table_change_builder(void *context, const gs_table *table,
                                          gs_table_change *change, gs_error *err);

/* Leaves `table` at the version that it made. GS_CONFLICT, or a failure of `build`, means that
 * nothing was committed. After any other failure the outcome is unknown: delete nothing. */
gs_status gs_table_commit(gs_table *table, gs_table_change_builder *build, void *context,
                          gs_error *err);

/* A change makes a snapshot if it adds or removes a file or has a summary, and in a REST catalog if
 * it sets a property. Files are borrowed. */
void gs_table_change_add_file(gs_table_change *change, const gs_data_file *file);
void gs_table_change_set_summary(gs_table_change *change, const char *key, const char *value);

/* Removes a file of a scan, which stays open meanwhile. The commit fails with GS_CONFLICT unless
 * the file is still live and the same deletes apply to it as when it was scanned. */
void gs_table_change_remove_file(gs_table_change *change, const gs_data_file *file);

/* Removes all of the one and adds all of the other. */
void gs_table_change_swap_files(gs_table_change *change, const gs_data_files *removed,
                                const gs_data_files *added);

/* Leaves a manifest that cannot be read out of the new snapshot, or, given the path of the manifest
 * list, all of them. The commit fails with GS_CONFLICT unless the current snapshot has it. */
void gs_table_change_drop_manifest(gs_table_change *change, const char *path);

/* Says that the added files hold the very rows of the removed ones, as in a compaction. The
 * snapshot's operation is then "replace", which incremental readers skip, and not "overwrite". */
void gs_table_change_mark_rewrite(gs_table_change *change);

/* Takes out of the manifests what they still say of files that were removed earlier, such as their
 * columns' bounds, and drops the delete files that apply to nothing. It makes a snapshot. */
void gs_table_change_scrub_manifests(gs_table_change *change);

/* A NULL value removes the property. */
void gs_table_change_set_property(gs_table_change *change, const char *key, const char *value);

/* A property that holds JSON. The getter makes a new value, or NULL if it is unset or damaged. */
json_t *gs_table_json_property(const gs_table *table, const char *key);
void gs_table_change_set_json(gs_table_change *change, const char *key, const json_t *value);

/* Copies `schema`. Fields whose id is 0, at any depth, get new ones, and are optional. The others
 * may be renamed or promoted, and those left out are dropped. */
void gs_table_change_set_schema(gs_table_change *change, const gs_schema *schema);

/* The sequence number that this change's snapshot will have. */
int64_t gs_table_change_sequence_number(const gs_table_change *change);

/* A property, for gs_table_instant: every row that retention has dropped is before it. */
#define GS_RETAINED_FROM_KEY "geosluice.retained-from"

/* A property that holds microseconds and never steps back. GS_START_OF_TIME until it is set. */
int64_t gs_table_instant(const gs_table *table, const char *key);
void gs_table_change_advance_instant(gs_table_change *change, const gs_table *table,
                                     const char *key, int64_t time_us);

/* Forgets the snapshots that have not been current since `since_us`, unless a ref or the table's
 * properties hold them. Counting them fails if such a property cannot be understood. */
void gs_table_change_expire(gs_table_change *change, int64_t since_us);
gs_status gs_table_count_expired(const gs_table *table, int64_t since_us, size_t *out,
                                 gs_error *err);

/* Forgets every snapshot but the current one and the heads of refs, whatever the properties say. */
void gs_table_change_expire_all(gs_table_change *change);

/* After this change, a commit fails with GS_CONFLICT if it adds a file that was written up to
 * `until_us` by the file system's clock. So such files that the table does not use by then never
 * will be, and can be deleted. */
void gs_table_change_fence_files(gs_table_change *change, const gs_table *table, int64_t until_us);

/* The same check, for a file that a commit names in some other way. `written_us` is by this
 * machine's clock. */
gs_status gs_table_check_fence(const gs_table *table, int64_t written_us, gs_error *err);
