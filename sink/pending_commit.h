/* What one commit of the sink will add to the table: rows, rejects and their source offsets. */
#pragma once
#include "core/random.h"
#include "sink/microbatch.h"
#include "sink/output.h"

typedef struct {
    gs_destination destination, sparse_destination;
    gs_microbatch *dense, *sparse;
    GS_LIST(gs_microbatch *) closed; /* those that rows with other columns could not join */
    gs_batch rejects;
    const gs_reject_files *replaces; /* as in gs_stream_batch */
    gs_skip_counts skipped;
    gs_source_progress progress;
    gs_reference_version_ranges version_ranges;
    json_t *partition_plan; /* NULL unless it has been revised */
    int64_t opened_ms;      /* 0 while it holds nothing */

    /* Once it is written. */
    gs_data_files files;
    gs_uuid rejects_id;
} gs_pending_commit;

/* `pending` must not move afterwards. Clearing keeps its memory for the next rows. */
void gs_pending_commit_init(gs_pending_commit *pending, gs_destination destination);
void gs_pending_commit_clear(gs_pending_commit *pending);
void gs_pending_commit_free(gs_pending_commit *pending);

/* As gs_microbatch_add. */
gs_status gs_pending_commit_add_rows(gs_pending_commit *pending, gs_batch *rows,
                                     const uint8_t *partition_ids, gs_error *err);

/* Adds the batch's rejects and offsets, once its rows have been added. */
void gs_pending_commit_end_batch(gs_pending_commit *pending, const gs_stream_batch *batch);

bool gs_pending_commit_is_full(const gs_pending_commit *pending);

/* Writes its files. Should the commit fail, they are in no snapshot, and upkeep deletes them. */
gs_status gs_pending_commit_write(gs_pending_commit *pending, gs_error *err);

/* Deletes them, which only a commit that was surely refused may do. */
void gs_pending_commit_discard(const gs_pending_commit *pending);

/* Puts the written files and all that goes with them in `change`, as gs_checkpoint_advance does. */
gs_status gs_pending_commit_plan(const gs_pending_commit *pending, const gs_table *table,
                                 gs_commit_requirements requirements, gs_table_change *change,
                                 gs_error *err);
