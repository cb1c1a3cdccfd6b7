#include "sink/check/restore.h"

#include "sink/check/lost_rows.h"
#include "sink/conform.h"
#include "sink/upkeep/rewriter.h"
#include "table/entry.h"
#include "table/evolve.h"
#include "table/row_filter.h"
#include "table/scan.h"

#include <inttypes.h>

enum {
    MAX_ATTEMPTS = 6
};

struct gs_restorer {
    gs_table *table;
    const gs_restore_options *restore;
    const gs_check_options *options;
    gs_source_reader *source;
    gs_enricher *enricher;
    gs_reference_snapshot *reference_snapshot;
};

gs_status gs_restorer_open(gs_table *table, const gs_restore_options *restore,
                           const gs_check_options *options, gs_restorer **out, gs_error *err)
{
    gs_restorer *restorer = gs_new(gs_restorer, table, restore, .options = options);
    gs_reference *reference = NULL;
    gs_status status = restore->check_rewritable(restore->context, err);
    if (status == GS_OK)
        status =
            gs_source_reader_open(restore->source, table, options->stop, &restorer->source, err);
    if (status == GS_OK)
        status = gs_enricher_new(restore->enrich, &restorer->enricher, err);
    if (status == GS_OK)
        status = gs_reference_open(&restore->reference, &reference, err);
    if (status == GS_OK)
        restorer->reference_snapshot = gs_reference_current(reference, &(int64_t){0});
    gs_reference_close(reference);
    return gs_hand_over(status, restorer, gs_restorer_close, out);
}

void gs_restorer_close(gs_restorer *restorer)
{
    if (!restorer)
        return;
    gs_source_reader_close(restorer->source);
    gs_enricher_free(restorer->enricher);
    gs_reference_snapshot_release(restorer->reference_snapshot);
    free(restorer);
}

/* One attempt at one partition. */
typedef struct {
    const gs_restorer *restorer;
    gs_table *table;
    gs_scan *scan;
    gs_schema columns, origin_columns;
    gs_data_files damaged; /* the scan's */
    gs_rewriter *rewriter;

    gs_lost_rows lost;
    int64_t copied_rows;
    bool has_unknown_deletes; /* among the bounded rows */
} job;

/* ---- What is left of the damaged files ---- */

static gs_status skip_rows(void *context, gs_batch *rows, gs_error *err)
{
    job *work = context;
    (void)rows;
    return *work->restorer->options->stop ? gs_fail(err, GS_FAILED, "stopped") : GS_OK;
}

static gs_status write_rows(job *work, gs_batch *rows, gs_error *err)
{
    gs_status status = gs_conform(work->table, rows, err);
    return status == GS_OK ? gs_rewriter_add(work->rewriter, rows, err) : status;
}

static gs_status copy_rows(void *context, gs_batch *rows, gs_error *err)
{
    job *work = context;
    work->copied_rows += (int64_t)rows->rows;
    return write_rows(work, rows, err);
}

static gs_status identify_rows(void *context, gs_batch *rows, gs_error *err)
{
    job *work = context;
    (void)err;
    gs_lost_rows_add_identified(&work->lost, rows);
    return GS_OK;
}

/* Reads the row group through before `visit` sees any of it, and then adds its origins to `set`. */
static gs_status visit_if_whole(job *work, const gs_data_file *file, gs_data_file_reader *reader,
                                const bool *group, gs_batch_visitor *visit, gs_origin_set *set,
                                bool *is_whole, gs_error *err)
{
    gs_data_file_reader_select(reader, group);
    gs_status status = gs_data_file_reader_visit(reader, skip_rows, work, err);
    *is_whole = status == GS_OK;
    if (!*is_whole)
        return gs_is_damage(status) ? GS_OK : status;
    gs_data_file_reader_select(reader, group);
    status = gs_data_file_reader_visit(reader, visit, work, err);
    if (status != GS_OK)
        return status;
    return gs_visit_origins(gs_table_fs(work->table), file->path, group, gs_collect_origin, set,
                            err);
}

static gs_status lose_bounded(job *work, const gs_data_file *file, int64_t first, int64_t rows,
                              gs_error *err)
{
    gs_lost_rows_add_bounded(&work->lost, file, &work->origin_columns, rows);
    gs_row_filter *deletes;
    gs_status status = gs_row_filter_load(gs_table_fs(work->table), file, &deletes, err);
    if (status == GS_OK)
        work->has_unknown_deletes |= gs_row_filter_may_drop(deletes, first, rows);
    gs_row_filter_free(deletes);
    return status;
}

static gs_status salvage_groups(job *work, const gs_data_file *file, gs_data_file_reader *all,
                                gs_data_file_reader *origins, gs_error *err)
{
    const gs_parquet_reader *footer = gs_data_file_reader_parquet(all);
    size_t count = gs_parquet_row_group_count(footer);
    bool *group = gs_alloc(count, sizeof *group);
    gs_status status = GS_OK;
    int64_t first_row = 0;
    for (size_t i = 0; status == GS_OK && i < count; i++) {
        bool is_whole;
        group[i] = true;
        status =
            visit_if_whole(work, file, all, group, copy_rows, &work->lost.held, &is_whole, err);
        if (status == GS_OK && !is_whole)
            status = visit_if_whole(work, file, origins, group, identify_rows,
                                    &work->lost.identified_or_deleted, &is_whole, err);
        int64_t rows = gs_parquet_row_group_rows(footer, i);
        if (status == GS_OK && !is_whole)
            status = lose_bounded(work, file, first_row, rows, err);
        group[i] = false;
        first_row += rows;
    }
    free(group);
    return status;
}

static gs_status salvage_file(job *work, const gs_data_file *file, gs_error *err)
{
    gs_data_file_reader *all = NULL, *origins = NULL;
    gs_file_info info;
    gs_status status = gs_fs_stat(gs_table_fs(work->table), file->path, &info, err);
    if (status == GS_OK)
        status = info.size == file->size
                     ? gs_data_file_reader_open(work->scan, file, &work->columns, &all, err)
                     : GS_BAD_INPUT;
    if (status == GS_OK)
        status = gs_data_file_reader_open(work->scan, file, &work->origin_columns, &origins, err);
    if (status == GS_OK)
        status = salvage_groups(work, file, all, origins, err);
    else if (gs_is_damage(status))
        status = lose_bounded(work, file, 0, file->rows, err);
    gs_data_file_reader_close(all);
    gs_data_file_reader_close(origins);
    return status;
}

static bool is_among(const gs_data_files *files, const gs_data_file *file)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i]->path, file->path) == 0)
            return true;
    return false;
}

static gs_status salvage_partition(job *work, const gs_data_files *damaged, gs_error *err)
{
    const gs_data_files *files = gs_scan_files(work->scan);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < files->count; i++) {
        gs_data_file *file = files->items[i];
        if (is_among(damaged, file)) {
            *gs_list_add(&work->damaged) = file;
            status = salvage_file(work, file, err);
        }
    }
    for (size_t i = 0; status == GS_OK && i < files->count; i++)
        if (!is_among(damaged, files->items[i]))
            status = gs_visit_origins(gs_table_fs(work->table), files->items[i]->path, NULL,
                                      gs_lost_rows_note_held, &work->lost, err);
    return status;
}

/* ---- The source ---- */

static gs_offset_span lost_span(void *context, gs_bytes source, int32_t partition)
{
    return gs_lost_rows_span(&((const job *)context)->lost, source, partition);
}

static bool may_be_lost(void *context, gs_row_origin origin)
{
    return gs_lost_rows_may_include(&((const job *)context)->lost, origin);
}

static gs_status restore_events(void *context, gs_decoded_batch *records, gs_error *err)
{
    job *work = context;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < records->events.count; i++) {
        gs_batch *events = &records->events.items[i];
        gs_lost_rows_pick(&work->lost, events);
        if (events->rows == 0)
            continue;
        status = gs_enricher_apply(work->restorer->enricher, work->restorer->reference_snapshot,
                                   events, err);
        if (status == GS_OK)
            status = write_rows(work, events, err);
    }
    return status;
}

static int64_t rows_lost(const job *work)
{
    return work->lost.identified_lost + work->lost.bounded_lost;
}

static int64_t rows_found(const job *work)
{
    return work->lost.identified_found + work->lost.bounded_found;
}

static gs_status read_source(job *work, gs_error *err)
{
    gs_source_reader *source = work->restorer->source;
    gs_status status = gs_source_reader_refresh(source, err);
    if (status != GS_OK)
        return status;
    return gs_source_reader_read(
        source, &(gs_source_request){lost_span, may_be_lost, restore_events, work}, err);
}

/* ---- The commit ---- */

/* With fewer events than rows, the count no longer shows that none of them is in the table under
 * another file's name, or on its way through an exchange. */
static bool may_keep_some(const job *work)
{
    return work->lost.bounded_found == 0 ||
           (work->restorer->restore->source.source->topics.count > 0 &&
            !gs_checkpoint_exchange(work->lost.committed.checkpoint));
}

static void judge(const job *work, bool may_drop, gs_repair_outcome *out)
{
    gs_lost_rows_verdict found = gs_lost_rows_judge(&work->lost);
    gs_finding loss = may_drop ? GS_FINDING_DROPPED : GS_FINDING_UNRESTORABLE;
    if (work->has_unknown_deletes)
        gs_repair_outcome_set(out, loss,
                              "%" PRId64
                              " rows are lost; another engine had deleted some of them, and "
                              "there is no telling which",
                              rows_lost(work));
    else if (found == GS_FOUND_OTHERS)
        gs_repair_outcome_set(
            out, GS_FINDING_UNRESTORABLE,
            "%" PRId64 " rows are lost, and the source's %" PRId64
            " events in their range are not just those: rows were deleted, the topic "
            "was created again, or the config reads it differently",
            rows_lost(work), rows_found(work));
    else if (found == GS_FOUND_SOME)
        gs_repair_outcome_set(out, may_keep_some(work) ? loss : GS_FINDING_UNRESTORABLE,
                              "%" PRId64 " rows are lost, and %" PRId64
                              " of them cannot be read from the source again",
                              rows_lost(work), rows_lost(work) - rows_found(work));
    else
        gs_repair_outcome_set(out, GS_FINDING_REPAIRED,
                              "read %" PRId64 " rows from the source again, and kept %" PRId64,
                              rows_found(work), work->copied_rows);
}

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    (void)table, (void)err;
    const job *work = context;
    gs_table_change_swap_files(change, &work->damaged, gs_rewriter_files(work->rewriter));
    return GS_OK;
}

static gs_status begin(job *work, gs_period partition, gs_lease *lease, gs_error *err)
{
    gs_status status = gs_table_refresh(work->table, err);
    work->columns = gs_evolve_stored_columns(work->table);
    work->origin_columns = gs_origin_schema(&work->columns);
    if (status == GS_OK && !gs_origin_columns_are_whole(gs_origin_columns_of(&work->columns)))
        return gs_fail(err, GS_FAILED, "the rows no longer say where they came from");
    /* From one version of the table, so that each committed event is in one of the scan's files. */
    if (status == GS_OK)
        status = gs_committed_offsets_read(work->table, &work->lost.committed, err);
    if (status == GS_OK)
        status = gs_scan_open(work->table, partition, &work->scan, err);
    if (status != GS_OK)
        return status;
    return gs_rewriter_new(work->table, work->restorer->restore->upkeep, lease, &work->rewriter,
                           err);
}

static void end(job *work)
{
    gs_rewriter_free(work->rewriter);
    gs_lost_rows_free(&work->lost);
    free(work->damaged.items);
    gs_scan_close(work->scan);
    gs_batch_free(&work->columns);
    gs_batch_free(&work->origin_columns);
}

static gs_status attempt(const gs_restorer *restorer, gs_period partition,
                         const gs_data_files *damaged, gs_lease *lease, bool uses_source,
                         gs_repair_outcome *out, gs_error *err)
{
    job work = {.restorer = restorer, .table = restorer->table};
    gs_status status = begin(&work, partition, lease, err);
    if (status == GS_OK)
        status = salvage_partition(&work, damaged, err);
    if (status == GS_OK && uses_source && rows_lost(&work) > 0 && !work.has_unknown_deletes)
        status = read_source(&work, err);
    if (status == GS_OK)
        judge(&work, restorer->options->accept_loss, out);
    if (status == GS_OK && out->kind != GS_FINDING_UNRESTORABLE) {
        status = gs_rewriter_flush(work.rewriter, err);
        if (status == GS_OK)
            status = gs_table_commit(work.table, plan_swap, &work, err);
    }
    end(&work);
    return status;
}

gs_status gs_restore_partition(gs_restorer *restorer, const gs_data_files *damaged,
                               gs_repair_outcome *out, gs_error *err)
{
    gs_period partition = damaged->items[0]->period;
    gs_lease *lease;
    gs_status status = gs_lease_take(restorer->table, GS_LEASE_REPLAY, partition,
                                     restorer->options->stop, &lease, err);
    if (status != GS_OK)
        return status;
    int attempts = 0;
    do {
        status = attempt(restorer, partition, damaged, lease, true, out, err);
        if (status == GS_OK && out->kind == GS_FINDING_UNRESTORABLE &&
            restorer->options->accept_loss)
            status = attempt(restorer, partition, damaged, lease, false, out, err);
    } while (status == GS_CONFLICT && ++attempts < MAX_ATTEMPTS);
    gs_lease_release(lease);
    return status;
}
