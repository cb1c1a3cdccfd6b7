/* The Parquet files of the reference log, and committing an entry together with its rows. */
#pragma once
#include "enrich/reference/log.h"

/* A name identifies the contents, so an existing file of that name is left alone. */
gs_status gs_reference_log_write_rows(gs_reference_log log, const char *name, const gs_batch *rows,
                                      gs_error *err);

/* Appends to `out`, which has the file's columns or none yet. */
gs_status gs_reference_log_read_rows(gs_reference_log log, const char *name, gs_batch *out,
                                     gs_error *err);

/* The same, for the first `column_count` columns. */
gs_status gs_reference_log_read_columns(gs_reference_log log, const char *name, size_t column_count,
                                        gs_batch *out, gs_error *err);

/* The caller frees `out`. */
gs_status gs_reference_log_read_schema(gs_reference_log log, const char *name, gs_schema *out,
                                       gs_error *err);

/* Appends `entry` to the log with these changes (enrich/reference/feature_change.h) and rejects
 * added to it; either may have no rows. GS_CONFLICT if another worker was first. */
gs_status gs_reference_log_commit(gs_reference_log log, const gs_reference_entry *parent,
                                  gs_reference_entry *entry, const gs_batch *changes,
                                  const gs_batch *rejects, gs_error *err);
