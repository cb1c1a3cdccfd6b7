/* What the repairs of manifests and of data files share: outcomes, committed offsets, origins. */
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
