/* Checking one table, and repairing its manifests and data files. */
#pragma once
#include "ingest/source/origin_set.h"
#include "sink/check/options.h"
#include "table/checkpoint.h"
#include "table/verify.h"

/* How a repair ended. A repair that cannot be made is no failure, and changes nothing. */
typedef struct {
    gs_finding kind;
    gs_error text;
} gs_repair_outcome;

#define gs_repair_outcome_set(outcome, finding, ...) \
    ((outcome)->kind = (finding), gs_error_set(&(outcome)->text, __VA_ARGS__))

/* How far a table has read its topics and input files. Empty when zeroed. */
typedef struct {
    gs_checkpoint *checkpoint;
    json_t *ledger;
} gs_committed_offsets;

/* The caller frees `out`, after a failure too. */
gs_status gs_committed_offsets_read(const gs_table *table, gs_committed_offsets *out,
                                    gs_error *err);
void gs_committed_offsets_free(gs_committed_offsets *offsets);

/* The offset that the committed records precede; INT64_MAX where the table does not say. Records of
 * an earlier file or log of that name may lie past it. */
int64_t gs_committed_offsets_end(const gs_committed_offsets *offsets, gs_bytes source,
                                 int32_t partition);

/* Shows `visit` the origin of every row of a Parquet file, deleted or not, or of one row group's if
 * `row_groups` says so. Rows that have no origin, as a rollup's, get their second as their offset.
 */
typedef void gs_origin_visitor(void *context, gs_row_origin origin);
gs_status gs_visit_origins(gs_fs *fs, const char *path, const bool *row_groups,
                           gs_origin_visitor *visit, void *context, gs_error *err);

/* A visitor, whose context is a gs_origin_set. */
gs_origin_visitor gs_collect_origin;

/* Repairs a snapshot whose manifests, or whose manifest list, cannot be read. Finds the data files
 * that they listed in the table's folder, and commits a snapshot that lists them anew. Earlier
 * snapshots are forgotten. */
gs_status gs_rebuild_manifests(gs_table *table, const gs_verified_snapshot *snapshot,
                               const gs_check_options *options, gs_repair_outcome *out,
                               gs_error *err);

/* Checks one Iceberg table, and has its damaged data files repaired in the way of its kind. */
void gs_checker_count_file(const gs_checker *checker, int64_t size, gs_status status,
                           bool has_checksums);
void gs_checker_report_damage(const gs_checker *checker, const gs_damaged_files *damaged);

/* Reports the repair of some `files` in `place`, which ended with `status` and `err`. It yields a
 * failure only for an outage or a stop, so that one repair does not hold up the others. */
gs_status gs_checker_report_repair(const gs_checker *checker, const char *place, size_t files,
                                   gs_repair_outcome *outcome, gs_status status,
                                   const gs_error *err);

/* Reports that there is no way to repair the files in `place`. */
void gs_checker_refuse_repair(const gs_checker *checker, const char *place, const char *reason);

/* Repairs and reports all of a table's damaged data files, which come in order of partition. */
typedef gs_status gs_files_repair(const void *context, gs_table *table,
                                  const gs_data_files *damaged, gs_error *err);

gs_status gs_check_table(const gs_checker *checker, gs_table *table, gs_files_repair *repair,
                         const void *context, gs_error *err);
