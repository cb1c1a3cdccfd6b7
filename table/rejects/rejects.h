/* Rejected records, as Parquet files in <table>/_geosluice/rejects. A file is written under a
 * hidden name, named by the commit that covers its records, and only then revealed, by whichever
 * worker comes next. So a record is among the rejects exactly once. A retry's commit also
 * names the files that its own replaces, which are deleted in the same way. */
#pragma once
#include "core/random.h"
#include "table/commit.h"

#define GS_REJECTS_FOLDER "_geosluice/rejects"

gs_status gs_rejects_write(gs_fs *fs, const char *location, const gs_batch *rejects, gs_uuid *out,
                           gs_error *err);

/* Deletes a file that no commit has named. One that stays is left to orphan cleanup. */
void gs_rejects_discard(gs_fs *fs, const char *location, const gs_uuid *id);

/* Makes `change` name the file that was written as `id`, or none if that is NULL. */
gs_status gs_rejects_commit(const gs_table *table, const gs_uuid *id, gs_table_change *change,
                            gs_error *err);

/* The same, in place of the listed files `replaced`. GS_CONFLICT if one is no longer listed. */
gs_status gs_rejects_replace(const gs_table *table, const gs_strings *replaced, const gs_uuid *id,
                             gs_table_change *change, gs_error *err);

/* Reveals the file that the table's last commit named, and deletes those that it replaced. */
gs_status gs_rejects_reveal(const gs_table *table, gs_error *err);

/* The path of every committed file, oldest first, under this spelling of the table's location. */
gs_status gs_rejects_list(const gs_table *table, const char *location, gs_strings *out,
                          gs_error *err);

/* Calls `visit` with the rows of every committed file, or of a listed one. */
typedef void gs_rejects_visitor(void *context, const gs_batch *rejects);
gs_status gs_rejects_visit(const gs_table *table, gs_rejects_visitor *visit, void *context,
                           gs_error *err);
gs_status gs_rejects_visit_file(const gs_table *table, const char *path, gs_rejects_visitor *visit,
                                void *context, gs_error *err);

/* Of the commit that named a listed file. */
int64_t gs_rejects_sequence_number(const gs_table *table, const char *path);
