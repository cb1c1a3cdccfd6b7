#include "sink/pending_commit.h"

#include "core/clock.h"
#include "sink/sparse.h"
#include "table/rejects/rejects.h"

enum {
    PLAN_DIGITS = 9
};

void gs_pending_commit_init(gs_pending_commit *pending, gs_destination destination)
{
    *pending = (gs_pending_commit){.destination = destination, .sparse_destination = destination};
    pending->sparse_destination.layout.name_tag = GS_SPARSE_TAG;
    pending->sparse_destination.batch_bytes /= 2;
    pending->dense = gs_microbatch_new(&pending->destination);
    pending->sparse = gs_microbatch_new(&pending->sparse_destination);
}

void gs_pending_commit_clear(gs_pending_commit *pending)
{
    while (pending->closed.count > 0)
        gs_microbatch_free(pending->closed.items[--pending->closed.count]);
    gs_microbatch_clear(pending->dense);
    gs_microbatch_clear(pending->sparse);
    gs_batch_free(&pending->rejects);
    gs_source_progress_free(&pending->progress);
    gs_data_files_free(&pending->files);
    json_decref(pending->partition_plan);
    pending->partition_plan = NULL;
    pending->version_ranges.count = 0;
    pending->skipped = (gs_skip_counts){0};
    pending->replaces = NULL;
    pending->opened_ms = 0;
}

void gs_pending_commit_free(gs_pending_commit *pending)
{
    gs_pending_commit_clear(pending);
    gs_microbatch_free(pending->dense);
    gs_microbatch_free(pending->sparse);
    free(pending->closed.items);
    free(pending->version_ranges.items);
}

static gs_status add_to_part(gs_pending_commit *pending, gs_microbatch **part,
                             const gs_destination *destination, gs_batch *rows,
                             const uint8_t *partition_ids, gs_error *err)
{
    if (rows->rows == 0)
        return GS_OK;
    if (!gs_microbatch_accepts(*part, rows)) {
        *gs_list_add(&pending->closed) = *part;
        *part = gs_microbatch_new(destination);
    }
    return gs_microbatch_add(*part, rows, partition_ids, err);
}

gs_status gs_pending_commit_add_rows(gs_pending_commit *pending, gs_batch *rows,
                                     const uint8_t *partition_ids, gs_error *err)
{
    gs_schema common = gs_microbatch_common_columns(pending->dense, rows);
    gs_batch sparse = {0};
    gs_buffer kept_ids = {0};
    if (common.columns.count < rows->columns.count) {
        gs_buffer_append(&kept_ids, partition_ids, rows->rows);
        sparse = gs_sparse_split(rows, &common, (uint8_t *)kept_ids.data);
        partition_ids = (const uint8_t *)kept_ids.data;
    }
    gs_status status =
        add_to_part(pending, &pending->dense, &pending->destination, rows, partition_ids, err);
    if (status == GS_OK)
        status = add_to_part(pending, &pending->sparse, &pending->sparse_destination, &sparse, NULL,
                             err);
    gs_buffer_free(&kept_ids);
    gs_batch_free(&sparse);
    gs_batch_free(&common);
    return status;
}

void gs_pending_commit_end_batch(gs_pending_commit *pending, const gs_stream_batch *batch)
{
    const gs_batch *rejects = &batch->source.decoded.rejects;
    if (rejects->rows > 0 && pending->rejects.rows == 0)
        pending->rejects = gs_batch_like(rejects);
    if (rejects->rows > 0)
        gs_batch_append(&pending->rejects, rejects, 0, rejects->rows);
    pending->replaces = batch->replaces;
    gs_skip_counts_add(&pending->skipped, batch->source.decoded.skipped);
    gs_source_progress_extend(&pending->progress, &batch->source.progress);
    for (size_t i = 0; i < batch->version_ranges.count; i++)
        gs_reference_version_ranges_add(&pending->version_ranges, batch->version_ranges.items[i]);
    if (batch->revision.plan) {
        json_decref(pending->partition_plan);
        pending->partition_plan = json_incref(batch->revision.plan);
    }
    if (!pending->opened_ms)
        pending->opened_ms = gs_monotonic_ms();
}

bool gs_pending_commit_is_full(const gs_pending_commit *pending)
{
    return gs_microbatch_is_full(pending->dense) || gs_microbatch_is_full(pending->sparse) ||
           pending->closed.count > 0 ||
           gs_batch_size(&pending->rejects) >= pending->destination.batch_bytes / 4;
}

gs_status gs_pending_commit_write(gs_pending_commit *pending, gs_error *err)
{
    const gs_destination *to = &pending->destination;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < pending->closed.count; i++)
        status = gs_microbatch_write(pending->closed.items[i], &pending->files, err);
    if (status == GS_OK)
        status = gs_microbatch_write(pending->dense, &pending->files, err);
    if (status == GS_OK)
        status = gs_microbatch_write(pending->sparse, &pending->files, err);
    if (status != GS_OK || pending->rejects.rows == 0)
        return status;
    return gs_rejects_write(to->fs, to->location, &pending->rejects, &pending->rejects_id, err);
}

void gs_pending_commit_discard(const gs_pending_commit *pending)
{
    const gs_destination *to = &pending->destination;
    gs_data_files_discard(to->fs, &pending->files);
    if (pending->rejects.rows > 0)
        gs_rejects_discard(to->fs, to->location, &pending->rejects_id);
}

gs_status gs_pending_commit_plan(const gs_pending_commit *pending, const gs_table *table,
                                 gs_commit_requirements requirements, gs_table_change *change,
                                 gs_error *err)
{
    for (size_t i = 0; i < pending->files.count; i++)
        gs_table_change_add_file(change, pending->files.items[i]);
    if (pending->partition_plan) {
        char *text =
            json_dumps(pending->partition_plan, JSON_COMPACT | JSON_REAL_PRECISION(PLAN_DIGITS));
        gs_table_change_set_property(change, GS_PLAN_PROPERTY, text);
        free(text);
    }
    gs_status status = gs_checkpoint_advance(table, requirements, &pending->progress, change, err);
    if (status == GS_OK)
        status = gs_reference_version_ranges_commit(table, &pending->version_ranges, change, err);
    if (status != GS_OK)
        return status;
    const gs_uuid *id = pending->rejects.rows ? &pending->rejects_id : NULL;
    return pending->replaces ? gs_rejects_replace(table, &pending->replaces->paths, id, change, err)
                             : gs_rejects_commit(table, id, change, err);
}
