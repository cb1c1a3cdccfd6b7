#include "sink/upkeep/purge.h"

#include "core/parallel.h"
#include "ingest/privacy/erased_rows.h"
#include "sink/rollup/range_key.h"
#include "sink/rollup/sharing.h"
#include "sink/upkeep/ordered_scan.h"

/* The files that one commit replaces. */
typedef struct {
    const gs_purge *purge;
    const gs_upkeep_options *options; /* with the group's share of the threads and the memory */
    const gs_scan *scan;
    gs_data_files files;
    gs_rewriter *rewriter;
    gs_schema columns; /* of the file that is being rewritten */
    _Atomic uint64_t erased_rows;
} group;

/* What takes the place of one file. */
typedef struct {
    gs_key_range_tag tag;
    size_t first_file, end_file; /* among the rewriter's */
} replacement;

static const gs_schema *columns_to_copy(void *context, size_t file)
{
    (void)file;
    return &((const group *)context)->columns;
}

static gs_status drop_erased(void *context, size_t thread, gs_batch *rows, gs_batches *out,
                             gs_error *err)
{
    (void)thread, (void)err;
    group *work = context;
    if (work->purge->erased)
        work->erased_rows += gs_erased_rows_drop(work->purge->erased, rows, NULL);
    *gs_list_add(out) = gs_batch_move(rows);
    return GS_OK;
}

static gs_status copy_rows(void *context, size_t file, gs_batch *rows, gs_error *err)
{
    (void)file;
    return gs_rewriter_add(((const group *)context)->rewriter, rows, err);
}

/* A wide table's file has only some of the columns, and should not gain the others. */
static gs_status find_columns(const group *work, const gs_data_file *file, gs_schema *out,
                              gs_error *err)
{
    gs_data_file_reader *reader;
    gs_status status = gs_data_file_reader_open(work->scan, file, NULL, &reader, err);
    if (status != GS_OK)
        return status;
    const gs_columns *all = &gs_scan_schema(work->scan)->columns,
                     *stored = &gs_parquet_schema(gs_data_file_reader_parquet(reader))->columns;
    for (size_t i = 0; i < all->count; i++)
        if (gs_columns_find_id(stored, all->items[i].field_id))
            gs_columns_add(&out->columns, gs_column_like(&all->items[i]));
    gs_data_file_reader_close(reader);
    return GS_OK;
}

static gs_status rewrite_file(group *work, gs_data_file *file, replacement *out, gs_error *err)
{
    const char *path = gs_data_file_path(file);
    out->tag = gs_key_range_format(gs_key_range_of_file(path));
    const char *tag = strstr(basename(path), GS_KEY_RANGE_TAG) ? out->tag.text : NULL;
    gs_rewriter_set_tag(work->rewriter, gs_data_file_is_sparse(file) ? GS_SPARSE_TAG : tag);

    out->first_file = gs_rewriter_file_count(work->rewriter);
    gs_ordered_scan input = {
        work->options, work->scan, {.items = &file, .count = 1}, columns_to_copy, drop_erased,
        copy_rows,     work,       .rewriter = work->rewriter};
    gs_status status = find_columns(work, file, &work->columns, err);
    if (status == GS_OK)
        status = gs_ordered_scan_run(&input, err);
    if (status == GS_OK)
        status = gs_rewriter_end_files(work->rewriter, err);
    out->end_file = gs_rewriter_file_count(work->rewriter);
    gs_batch_free(&work->columns);
    return status;
}

static void inherit_sequence_number(gs_data_file *file, replacement by,
                                    const gs_data_files *written)
{
    /* With the old sequence number, the same delete files would apply to the new file. */
    for (size_t i = by.first_file; !gs_data_file_has_deletes(file) && i < by.end_file; i++)
        gs_data_file_inherit_sequence_number(written->items[i],
                                             &(gs_data_files){.items = &file, .count = 1});
}

static gs_status rewrite_files(group *work, gs_error *err)
{
    replacement *replacements = gs_alloc(work->files.count, sizeof *replacements);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < work->files.count; i++)
        status = rewrite_file(work, work->files.items[i], &replacements[i], err);
    if (status == GS_OK)
        status = gs_rewriter_flush(work->rewriter, err);
    const gs_data_files *written = gs_rewriter_files(work->rewriter);
    for (size_t i = 0; status == GS_OK && i < work->files.count; i++)
        inherit_sequence_number(work->files.items[i], replacements[i], written);
    free(replacements);
    return status;
}

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    const group *work = context;
    /* Its staged files were made from the old ones, and would take the place of ours. */
    if (gs_sharing_is_announced(table))
        return gs_fail(err, GS_CONFLICT, "workers are publishing the rollup");
    gs_table_change_swap_files(change, &work->files, gs_rewriter_files(work->rewriter));
    if (work->erased_rows == 0)
        gs_table_change_mark_rewrite(change);
    return GS_OK;
}

static gs_status replace_files(group *work, gs_table *table, gs_error *err)
{
    gs_status status = rewrite_files(work, err);
    bool is_unused = status != GS_OK;
    if (status == GS_OK)
        status = gs_table_commit(table, plan_swap, work, err);
    if (is_unused || status == GS_CONFLICT)
        gs_data_files_discard(gs_table_fs(table), gs_rewriter_files(work->rewriter));
    return status;
}

typedef struct {
    gs_purge *purge;
    const gs_table *table;
    gs_upkeep_options options; /* of one group */
    GS_LIST(group) groups;
    atomic_bool has_conflict;
} job;

static void count_group(gs_purge *purge, const group *done)
{
    purge->files += done->files.count;
    purge->erased_rows += done->erased_rows;
    for (size_t i = 0; i < done->files.count; i++)
        purge->bytes += (uint64_t)gs_data_file_size(done->files.items[i]);
}

static gs_status purge_group(void *context, size_t index, gs_error *err)
{
    job *all = context;
    group *work = &all->groups.items[index];
    gs_period period = GS_NO_TIME;
    for (size_t i = 0; i < work->files.count; i++)
        period = gs_periods_span(period, gs_data_file_partition(work->files.items[i]));
    gs_lease_kind kind = all->purge->erased ? GS_LEASE_REPLAY : GS_LEASE_COMPACTION;
    gs_table *table = NULL;
    gs_lease *lease = NULL;
    gs_status status = gs_table_open_again(all->table, &table, err);
    if (status == GS_OK)
        status = gs_lease_take(table, kind, period, all->options.stop, &lease, err);
    if (status == GS_OK)
        status = gs_rewriter_new(table, &all->options, lease, &work->rewriter, err);
    if (status == GS_OK)
        status = replace_files(work, table, err);
    if (status == GS_OK)
        count_group(all->purge, work);
    gs_rewriter_free(work->rewriter);
    gs_lease_release(lease);
    gs_table_close(table);
    if (status == GS_CONFLICT)
        all->has_conflict = true;
    return status == GS_CONFLICT ? GS_OK : status;
}

/* Into groups of about one size, so that those that run side by side end together. */
static void cut_groups(job *all, const gs_scan *scan, gs_data_files files, size_t at_once)
{
    int64_t total_bytes = 0, bytes = 0;
    for (size_t i = 0; i < files.count; i++)
        total_bytes += gs_data_file_size(files.items[i]);
    int64_t rounds = total_bytes / ((int64_t)at_once * gs_rewrite_bytes(all->purge->options)) + 1,
            group_bytes = total_bytes / (rounds * (int64_t)at_once) + 1;
    for (size_t first = 0, end = 0; first < files.count; first = end) {
        for (bytes %= group_bytes; end < files.count && bytes < group_bytes; end++)
            bytes += gs_data_file_size(files.items[end]);
        *gs_list_add(&all->groups) =
            (group){all->purge, &all->options, scan,
                    .files = {.items = files.items + first, .count = end - first}};
    }
}

gs_status gs_purge_files(gs_purge *purge, const gs_table *table, const gs_scan *scan,
                         gs_data_files files, gs_error *err)
{
    job all = {purge, table, .options = *purge->options};
    size_t threads = purge->options->threads;
    /* Only erasure's groups run side by side. The others take compaction's leases, and of two such
     * groups in one partition the later would yield. */
    size_t at_once = purge->erased ? threads : 1;
    cut_groups(&all, scan, files, at_once);
    at_once = GS_MAX(GS_MIN(at_once, all.groups.count), 1);
    all.options.memory_bytes /= at_once;
    /* With a second thread, a group goes on to its next file while one is being stored. */
    all.options.threads = GS_MAX(threads / at_once, GS_MIN(threads, 2));
    /* A rollup's file owns its range of keys, and so must stay one file. */
    all.options.file_bytes = SIZE_MAX;
    gs_status status = gs_parallel_for(all.groups.count, at_once, purge_group, &all, err);
    free(all.groups.items);
    if (status == GS_OK && all.has_conflict)
        return gs_fail(err, GS_CONFLICT, "another writer was at work on some of the files");
    return status;
}

gs_status gs_upkeep_apply_deletes(gs_table *table, const gs_upkeep_options *options,
                                  gs_upkeep_report *report, gs_error *err)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    if (gs_snapshot_count(snapshot, "total-delete-files") == 0)
        return GS_OK;
    gs_scan *scan;
    gs_data_files files = {0};
    gs_status status = gs_scan_open(table, GS_ALL_TIME, &scan, err);
    for (size_t i = 0; status == GS_OK && i < gs_scan_files(scan)->count; i++) {
        gs_data_file *file = gs_scan_files(scan)->items[i];
        if (!gs_data_file_has_deletes(file) ||
            gs_data_file_sequence_number(file) > options->rolled_up_to)
            continue;
        *gs_list_add(&files) = file;
        if (options->dry_run)
            gs_tally_file(&report->purged, gs_data_file_size(file));
    }
    gs_purge purge = {.options = options};
    if (status == GS_OK && !options->dry_run)
        status = gs_purge_files(&purge, table, scan, files, err);
    gs_tally_add(&report->purged, (gs_file_tally){purge.files, purge.bytes});
    free(files.items);
    gs_scan_close(scan);
    /* The next round takes what is left. */
    return status == GS_OK || status == GS_CONFLICT ? gs_table_refresh(table, err) : status;
}
