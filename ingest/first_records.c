#include "ingest/first_records.h"

#include "core/clock.h"
#include "table/rejects/rejects.h"

enum {
    MOST_REJECTS = 1000,
    MOST_BYTES = 128 << 20,
    LOOK_EVERY_MS = 2000,
    PEERS_COMMIT_INTERVALS = 3,
};

gs_status gs_table_is_unused(const gs_table *table, bool *out, gs_error *err)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    const char *files = snapshot ? gs_snapshot_summary(snapshot, "total-data-files") : "0";
    *out = files && strcmp(files, "0") == 0 && !gs_table_property(table, GS_RETAINED_FROM_KEY);
    if (!*out)
        return GS_OK;
    gs_strings rejects = {0};
    gs_status status = gs_rejects_list(table, gs_table_location(table), &rejects, err);
    *out = rejects.count == 0;
    gs_strings_free(&rejects);
    return status;
}

void gs_first_records_drop(gs_first_records *first)
{
    gs_batch_free(&first->rejects);
    gs_source_progress_free(&first->progress);
    first->skipped = (gs_skip_counts){0};
    first->ended_ms = 0;
}

static void hold_back(gs_first_records *first, gs_source_batch *batch)
{
    if (batch->decoded.rejects.rows > 0)
        gs_rejects_take(&first->rejects, &batch->decoded.rejects);
    gs_skip_counts_add(&first->skipped, batch->decoded.skipped);
    gs_source_progress_extend(&first->progress, &batch->progress);
    gs_source_progress_free(&batch->progress);
}

static void release(gs_first_records *first, gs_source_batch *batch)
{
    gs_batch_free(&batch->decoded.rejects);
    batch->decoded.rejects = gs_batch_move(&first->rejects);
    batch->decoded.skipped = first->skipped;
    first->skipped = (gs_skip_counts){0};
    batch->progress = first->progress;
    first->progress = (gs_source_progress){0};
}

static gs_status refuse(const gs_first_records *first, gs_error *err)
{
    gs_error example;
    gs_rejects_describe(&first->rejects, 0, &example);
    return gs_fail(err, GS_FAILED,
                   "the table's first %zu records were all rejected, such as %.600s. Nothing was "
                   "committed: correct source.format or fields and run again, or run once with "
                   "--keep-rejects if these records really are bad",
                   first->rejects.rows, example.message);
}

/* Whether no event can come any more. Other workers get time to commit theirs first. */
static bool has_ended(gs_first_records *first, const gs_source_batch *batch)
{
    if (batch->state != GS_SOURCE_CAUGHT_UP || !first->until_end)
        return batch->precedes_gap;
    int64_t now_ms = gs_monotonic_ms(),
            wait_ms = PEERS_COMMIT_INTERVALS * first->commit_interval_ms;
    if (!first->ended_ms)
        first->ended_ms = now_ms;
    return batch->peer_count == 0 || now_ms - first->ended_ms >= wait_ms + LOOK_EVERY_MS;
}

gs_status gs_first_records_see(gs_first_records *first, gs_source_batch *batch, gs_error *err)
{
    if (!first->table)
        return GS_OK;
    hold_back(first, batch);
    bool is_at_end = batch->state == GS_SOURCE_CAUGHT_UP || batch->precedes_gap,
         is_due = first->rejects.rows >= MOST_REJECTS ||
                  gs_batch_size(&first->rejects) >= MOST_BYTES ||
                  (first->rejects.rows > 0 && has_ended(first, batch)),
         is_unused = gs_decoded_batch_events(&batch->decoded) == 0;

    /* Another worker may have found events in its partitions. */
    gs_status status = GS_OK;
    if (is_unused && (is_due || gs_monotonic_ms() >= first->next_look_ms)) {
        first->next_look_ms = gs_monotonic_ms() + LOOK_EVERY_MS;
        status = gs_table_refresh(first->table, err);
        if (status == GS_OK)
            status = gs_table_is_unused(first->table, &is_unused, err);
    }
    if (status == GS_OK && is_unused && is_due)
        return refuse(first, err);
    if (!is_unused || (is_at_end && first->rejects.rows == 0))
        release(first, batch);
    if (!is_unused)
        first->table = NULL;
    return status;
}
