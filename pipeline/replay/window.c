#include "pipeline/replay/window.h"

#include "ingest/source/origin_bitmap.h"
#include "sink/conform.h"
#include "sink/upkeep/ordered_scan.h"
#include "table/evolve.h"
#include "table/reference_version_range.h"
#include "table/rejects/counts.h"
#include "table/scan.h"

typedef struct {
    gs_replayer *replayer;
    gs_period window;
    bool last_attempt;

    gs_scan *scan;
    int64_t sequence_number; /* the scan's */
    gs_schema columns;       /* to read */

    gs_rewriter *rewriter; /* NULL while only checking */
    gs_reference_version_ranges version_ranges;
    uint64_t replayed;
    gs_skip_counts skipped; /* rows that the config now leaves out */
} job;

static gs_status begin(job *work, gs_error *err)
{
    gs_table *table = work->replayer->table_context->table;
    gs_status status = gs_table_refresh(table, err);
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    work->sequence_number = snapshot ? gs_snapshot_sequence_number(snapshot) : 0;
    work->columns = gs_evolve_stored_columns(table);
    if (status == GS_OK)
        status = gs_scan_open(table, work->window, &work->scan, err);
    if (status == GS_OK && work->replayer->topics)
        status = gs_rereader_begin(work->replayer->topics, err);
    return status;
}

static void end(job *work)
{
    gs_rewriter_free(work->rewriter);
    gs_scan_close(work->scan);
    gs_batch_free(&work->columns);
    free(work->version_ranges.items);
}

/* ---- Rows ---- */

static gs_status write_rows(job *work, gs_batch *rows, gs_error *err)
{
    gs_replayer *replayer = work->replayer;
    replayer->progress.rows_read += rows->rows;
    replayer->options->on_progress(replayer->options->context, &replayer->progress);
    gs_status status = gs_conform(replayer->table_context->table, rows, err);
    return status == GS_OK ? gs_rewriter_add(work->rewriter, rows, err) : status;
}

static gs_status write_enriched(job *work, gs_batch *events, gs_error *err)
{
    work->replayed += events->rows;
    gs_reference_version_ranges_add_rows(&work->version_ranges, work->replayer->version, events);
    return write_rows(work, events, err);
}

static gs_status enrich_events(void *context, gs_batch *events, gs_error *err)
{
    job *work = context;
    const gs_replayer *replayer = work->replayer;
    gs_status status =
        gs_enricher_apply(replayer->enrichers.items[0], replayer->reference_snapshot, events, err);
    return status == GS_OK ? write_enriched(work, events, err) : status;
}

/* Moves the rows that lie outside `period` to the batch that it returns. */
static gs_batch split_off_outside(gs_batch *rows, gs_period period)
{
    const int64_t *time_us = gs_column_values(gs_batch_find(rows, GS_EVENT_TIME), int64_t);
    uint32_t *order = gs_resize(NULL, rows->rows, sizeof *order);
    size_t inside = 0, first_outside = rows->rows;
    for (uint32_t row = 0; row < rows->rows; row++) {
        bool is_inside = gs_period_holds(period, time_us[row]);
        order[is_inside ? inside++ : --first_outside] = row;
    }
    gs_batch outside = {0};
    if (inside < rows->rows) {
        outside = gs_batch_like(rows);
        gs_batch_gather(&outside, rows, order + inside, rows->rows - inside);
        gs_batch_keep(rows, order, inside);
    }
    free(order);
    return outside;
}

static const gs_schema *columns_to_read(void *context, size_t file)
{
    (void)file;
    return &((const job *)context)->columns;
}

/* Each batch that it gives lies wholly inside the window, or wholly outside. */
static gs_status split_and_enrich(void *context, size_t thread, gs_batch *rows, gs_batches *out,
                                  gs_error *err)
{
    const job *work = context;
    const gs_replayer *replayer = work->replayer;
    gs_batch outside = split_off_outside(rows, work->window);
    if (outside.rows > 0)
        *gs_list_add(out) = outside;
    if (rows->rows == 0)
        return GS_OK;
    gs_status status = GS_OK;
    if (!replayer->topics) {
        gs_enricher *enricher = replayer->enrichers.items[thread];
        gs_enricher_strip(enricher, rows);
        status = gs_enricher_apply(enricher, replayer->reference_snapshot, rows, err);
    }
    *gs_list_add(out) = gs_batch_move(rows);
    return status;
}

static gs_status take_rows(void *context, size_t file, gs_batch *rows, gs_error *err)
{
    (void)file;
    job *work = context;
    gs_rereader *topics = work->replayer->topics;
    int64_t time_us = gs_column_values(gs_batch_find(rows, GS_EVENT_TIME), int64_t)[0];
    if (!gs_period_holds(work->window, time_us))
        return work->rewriter ? write_rows(work, rows, err) : GS_OK;
    return topics ? gs_rereader_want(topics, rows, err) : write_enriched(work, rows, err);
}

/* A row's `geoid` can change only with its message, or with the site that gave it its position. */
static bool keeps_geoids(const job *work)
{
    return !work->replayer->topics && !work->replayer->table_context->settings->enrich.cells;
}

static gs_status take_files(job *work, gs_error *err)
{
    const gs_data_files *files = gs_scan_files(work->scan);
    gs_status status = GS_OK;
    for (size_t first = 0, end = 0; status == GS_OK && first < files->count; first = end) {
        while (end < files->count &&
               gs_data_files_share_partition(files->items[first], files->items[end]))
            end++;
        gs_ordered_scan input = {&work->replayer->table_context->settings->upkeep,
                                 work->scan,
                                 {.items = files->items + first, .count = end - first},
                                 columns_to_read,
                                 split_and_enrich,
                                 take_rows,
                                 work,
                                 .rewriter = keeps_geoids(work) ? work->rewriter : NULL};
        status = gs_ordered_scan_run(&input, err);
        if (status == GS_OK && !work->replayer->topics)
            status = gs_rewriter_end_files(work->rewriter, err);
    }
    return status;
}

static gs_status excuse_skipped(void *context, gs_batch *rows, gs_error *err)
{
    (void)err;
    const job *work = context;
    gs_batch outside = split_off_outside(rows, work->window);
    gs_rereader_excuse_skipped(work->replayer->topics, rows);
    gs_batch_free(&outside);
    return GS_OK;
}

static gs_status reread(job *work, gs_error *err)
{
    gs_rereader *topics = work->replayer->topics;
    gs_status status = gs_rereader_fetch(topics, enrich_events, work, &work->skipped, err);
    const gs_data_files *files = gs_scan_files(work->scan);
    gs_schema origins = gs_origin_schema(&work->columns);
    bool has_skipped = gs_skip_counts_total(work->skipped) > 0;
    for (size_t i = 0; has_skipped && status == GS_OK && i < files->count; i++)
        status =
            gs_scan_visit_file(work->scan, files->items[i], &origins, excuse_skipped, work, err);
    gs_batch_free(&origins);
    return status == GS_OK ? gs_rereader_verify(topics, err) : status;
}

/* ---- The commit ---- */

static gs_status plan_version_ranges(const job *work, const gs_table *table,
                                     gs_table_change *change, gs_error *err)
{
    gs_reference_version_ranges before, kept = {0};
    gs_status status = gs_reference_version_ranges_read(table, &before, err);
    for (size_t i = 0; status == GS_OK && i < before.count; i++) {
        gs_reference_version_range version_range = before.items[i];
        bool is_older = version_range.version < work->replayer->version;
        if (is_older && version_range.sequence_number <= work->sequence_number)
            gs_reference_version_ranges_add_outside(&kept, version_range, work->window);
        else if (is_older && gs_periods_overlap(version_range.period, work->window) &&
                 !work->last_attempt)
            status =
                gs_fail(err, GS_CONFLICT, "a worker added rows that it enriched before a push");
        else
            *gs_list_add(&kept) = version_range;
    }
    gs_reference_version_ranges_store(&kept, &work->version_ranges, change);
    free(before.items);
    free(kept.items);
    return status;
}

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    const job *work = context;
    gs_table_change_swap_files(change, gs_scan_files(work->scan),
                               gs_rewriter_files(work->rewriter));
    gs_status status = plan_version_ranges(work, table, change, err);
    if (status != GS_OK || gs_skip_counts_total(work->skipped) == 0)
        return status;
    gs_reject_counts counts;
    status = gs_reject_counts_read(table, &counts, err);
    if (status != GS_OK)
        return status;
    return gs_reject_counts_commit(table, counts, (gs_reject_counts){.skipped = work->skipped},
                                   change, err);
}

gs_status gs_replay_window(gs_replayer *replayer, gs_period window, gs_lease *lease,
                           bool last_attempt, gs_error *err)
{
    const gs_table_context *table_context = replayer->table_context;
    job work = {.replayer = replayer, .window = window, .last_attempt = last_attempt};
    gs_status status = begin(&work, err);
    if (status == GS_OK)
        status = gs_rewriter_new(table_context->table, &table_context->settings->upkeep, lease,
                                 &work.rewriter, err);
    if (status == GS_OK)
        status = take_files(&work, err);
    if (status == GS_OK && replayer->topics)
        status = reread(&work, err);
    if (status == GS_OK)
        status = gs_rewriter_flush(work.rewriter, err);
    if (status == GS_OK)
        status = gs_table_commit(table_context->table, plan_swap, &work, err);
    if (status == GS_OK) {
        replayer->progress.replayed += work.replayed;
        replayer->progress.removed += (uint64_t)gs_skip_counts_total(work.skipped);
    }
    end(&work);
    return status;
}

gs_status gs_replay_check_window(gs_replayer *replayer, gs_period window, gs_error *err)
{
    job work = {.replayer = replayer, .window = window};
    gs_status status = begin(&work, err);
    gs_schema all = gs_batch_move(&work.columns);
    work.columns = gs_origin_schema(&all);
    gs_batch_free(&all);
    if (status == GS_OK)
        status = take_files(&work, err);
    end(&work);
    return status;
}
