/* Compaction: chooses each partition's files, merges them, and commits the result. */
#include "sink/sparse_merge.h"
#include "sink/upkeep/ordered_scan.h"
#include "sink/upkeep/upkeep.h"
#include "table/commit.h"
#include "table/scan.h"

enum {
    /* A past partition counts as finished though late events add up to 1/64 of its size. */
    LATE_SHARE = 64
};

typedef struct {
    gs_table *table;
    const gs_upkeep_options *options;
    gs_upkeep_report *report;
    int64_t unit_us;
    int64_t last_sequence_number; /* later files wait for the next round, so that this one ends */
    int64_t now_us;

    gs_strings damaged; /* the paths of files that cannot be read, and are left alone */
    gs_status status;   /* the first failure, which does not hold up the other merges */
    gs_error *err;
} compaction;

static gs_file_tally tally_of(const gs_data_files *files)
{
    gs_file_tally tally = {0};
    for (size_t i = 0; i < files->count; i++)
        gs_tally_file(&tally, gs_data_file_size(files->items[i]));
    return tally;
}

static void note_failure(compaction *job, gs_status status, const gs_error *cause)
{
    if (status != GS_OK && job->status == GS_OK)
        job->status = gs_fail(job->err, status, "cannot compact: %s", cause->message);
}

/* ---- Choosing ---- */

static gs_status check_finished(const compaction *job, gs_data_files files, bool *is_finished,
                                gs_error *err)
{
    *is_finished = job->options->quiet_ms == 0;
    if (*is_finished)
        return GS_OK;
    size_t newest = files.count - 1;
    if (gs_data_file_partition(files.items[0]).until_us < job->now_us)
        for (int64_t late_bytes = (int64_t)tally_of(&files).bytes / LATE_SHARE;
             newest > 0 && late_bytes > gs_data_file_size(files.items[newest]); newest--)
            late_bytes -= gs_data_file_size(files.items[newest]);
    gs_file_info info;
    gs_status status =
        gs_fs_stat(gs_table_fs(job->table), gs_data_file_path(files.items[newest]), &info, err);
    *is_finished = (job->now_us - info.modified_us) / 1000 >= job->options->quiet_ms;
    /* A missing file is reported when the merge comes to read it. */
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status choose_in_partition(const compaction *job, gs_data_files files,
                                     gs_data_files *chosen, gs_error *err)
{
    if (files.count == 0)
        return GS_OK;
    int64_t file_bytes = (int64_t)job->options->file_bytes;
    gs_data_files worthwhile = gs_select_for_merging(files, file_bytes, true);
    bool is_finished = true;
    gs_status status = worthwhile.count > 0 ? check_finished(job, files, &is_finished, err) : GS_OK;
    if (!is_finished) {
        free(worthwhile.items);
        worthwhile = gs_select_for_merging(files, file_bytes, false);
    }
    for (size_t i = 0; i < worthwhile.count; i++)
        *gs_list_add(chosen) = worthwhile.items[i];
    free(worthwhile.items);
    return status;
}

static bool is_candidate(const compaction *job, const gs_data_file *file)
{
    if (gs_strings_contain(&job->damaged, gs_data_file_path(file)))
        return false;
    gs_period period = gs_data_file_partition(file);
    /* A file that mixed rows that a rollup has counted with others would make it count them all. */
    return period.until_us == period.from_us + job->unit_us &&
           gs_data_file_commit_number(file) <= job->last_sequence_number &&
           gs_data_file_sequence_number(file) <= job->options->rolled_up_to;
}

/* A view of the first partitions of `files`, as many as make up `bytes`, and at least one. */
static gs_data_files first_partitions(gs_data_files files, int64_t bytes)
{
    size_t count = 0;
    do
        bytes -= gs_data_file_size(files.items[count++]);
    while (count < files.count && (bytes > 0 || gs_data_files_share_partition(
                                                    files.items[count - 1], files.items[count])));
    return (gs_data_files){.items = files.items, .count = count};
}

/* One merge for each partition that is worth one. Sparse files are weighed apart from the others,
 * since a merge never makes one file of the two kinds. */
static gs_status choose(const compaction *job, const gs_scan *scan, gs_data_files *chosen,
                        gs_error *err)
{
    const gs_data_files *all = gs_scan_files(scan);
    gs_data_files ordinary = {0}, sparse = {0};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < all->count; i++) {
        gs_data_files *kind = gs_data_file_is_sparse(all->items[i]) ? &sparse : &ordinary;
        if (is_candidate(job, all->items[i]))
            *gs_list_add(kind) = all->items[i];
        if (i + 1 == all->count ||
            !gs_data_files_share_partition(all->items[i], all->items[i + 1])) {
            status = choose_in_partition(job, ordinary, chosen, err);
            if (status == GS_OK)
                status = choose_in_partition(job, sparse, chosen, err);
            ordinary.count = sparse.count = 0;
        }
    }
    free(ordinary.items);
    free(sparse.items);
    return status;
}

/* ---- Merging ---- */

/* One of the two passes over a partition's files (sink/sparse_merge.h). */
typedef struct {
    const gs_scan *scan;
    gs_data_files files;
    gs_sparse_merge *merge;
    gs_rewriter *rewriter;
    bool is_sparse;
} pass;

static const gs_schema *columns_to_copy(void *context, size_t file)
{
    const pass *at = context;
    return gs_sparse_merge_columns(at->merge, file, at->is_sparse);
}

static gs_status copy_rows(void *context, size_t file, gs_batch *rows, gs_error *err)
{
    const pass *at = context;
    gs_status status = gs_sparse_merge_filter(at->merge, file, at->is_sparse, rows, err);
    return status == GS_OK ? gs_rewriter_add(at->rewriter, rows, err) : status;
}

static gs_status make_pass(compaction *job, pass at, bool is_sparse, gs_error *err)
{
    at.is_sparse = is_sparse;
    gs_rewriter_set_tag(at.rewriter, is_sparse ? GS_SPARSE_TAG : NULL);
    gs_ordered_scan input = {job->options,
                             at.scan,
                             at.files,
                             columns_to_copy,
                             .consume = copy_rows,
                             .context = &at,
                             .rewriter = at.rewriter};
    gs_status status = gs_ordered_scan_run(&input, err);
    if (input.unreadable && gs_is_damage(status))
        gs_strings_add(&job->damaged, gs_data_file_path(input.unreadable));
    return status == GS_OK ? gs_rewriter_end_files(at.rewriter, err) : status;
}

typedef struct {
    const gs_data_files *removed, *added;
} swap;

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *err)
{
    (void)table, (void)err;
    const swap *files = context;
    gs_table_change_swap_files(change, files->removed, files->added);
    gs_table_change_mark_rewrite(change);
    return GS_OK;
}

static gs_status rewrite(compaction *job, const gs_scan *scan, const gs_data_files *chosen,
                         gs_rewriter *rewriter, gs_error *err)
{
    gs_status status = GS_OK;
    for (gs_data_files left = *chosen; status == GS_OK && left.count > 0;) {
        gs_data_files files = first_partitions(left, 0);
        left.items += files.count;
        left.count -= files.count;
        pass at = {scan, files, gs_sparse_merge_new(scan, files), .rewriter = rewriter};
        status = make_pass(job, at, false, err);
        if (status == GS_OK)
            status = make_pass(job, at, true, err);
        gs_sparse_merge_free(at.merge);
    }
    return status == GS_OK ? gs_rewriter_flush(rewriter, err) : status;
}

/* Whether a commit that ended with `status` has surely not taken effect, and never will. */
static bool was_refused(gs_table *table, int64_t base_id, gs_status status, const gs_error *err)
{
    if (!gs_is_out_of_space(status, err))
        return status == GS_CONFLICT;
    return gs_table_refresh(table, &(gs_error){0}) == GS_OK &&
           gs_snapshot_id(gs_table_current_snapshot(table)) == base_id;
}

static gs_status merge(compaction *job, const gs_scan *scan, const gs_data_files *chosen,
                       gs_lease *lease, gs_error *err)
{
    gs_rewriter *rewriter;
    gs_status status = gs_rewriter_new(job->table, job->options, lease, &rewriter, err);
    if (status != GS_OK)
        return status;
    status = rewrite(job, scan, chosen, rewriter, err);
    const gs_data_files *written = gs_rewriter_files(rewriter);
    bool is_unused = status != GS_OK;
    if (status == GS_OK) {
        for (size_t i = 0; i < written->count; i++)
            gs_data_file_inherit_sequence_number(written->items[i], chosen);
        int64_t base_id = gs_snapshot_id(gs_table_current_snapshot(job->table));
        status = gs_table_commit(job->table, plan_swap, &(swap){chosen, written}, err);
        is_unused = was_refused(job->table, base_id, status, err);
    }
    if (status == GS_OK) {
        gs_tally_add(&job->report->compacted, tally_of(chosen));
        gs_tally_add(&job->report->written, tally_of(written));
    }
    /* Left to orphan cleanup, they would keep a disk full for the whole grace period. */
    if (is_unused)
        gs_data_files_discard(gs_table_fs(job->table), written);
    gs_rewriter_free(rewriter);
    return status;
}

/* Chooses afresh, since another worker may have compacted before the lease was taken. */
static gs_status merge_once(compaction *job, gs_period period, bool *did_any, gs_error *err)
{
    gs_lease *lease;
    gs_scan *scan = NULL;
    gs_data_files chosen = {0};
    gs_status status =
        gs_lease_take(job->table, GS_LEASE_COMPACTION, period, job->options->stop, &lease, err);
    if (status == GS_OK)
        status = gs_table_refresh(job->table, err);
    if (status == GS_OK)
        status = gs_scan_open(job->table, period, &scan, err);
    if (status == GS_OK)
        status = choose(job, scan, &chosen, err);
    *did_any = chosen.count > 0;
    if (status == GS_OK && *did_any)
        status = merge(job, scan, &chosen, lease, err);
    free(chosen.items);
    gs_scan_close(scan);
    gs_lease_release(lease);
    return status;
}

static gs_status compact_period(compaction *job, gs_period period, gs_error *err)
{
    gs_status status = GS_OK;
    for (bool did_any = true; status == GS_OK && did_any;) {
        size_t damaged_before = job->damaged.count;
        status = merge_once(job, period, &did_any, err);
        if (job->damaged.count > damaged_before) {
            note_failure(job, status, err);
            status = GS_OK;
        }
    }
    return status;
}

/* Makes a commit for each `commit_bytes` of the chosen files. */
static void compact_all(compaction *job, gs_data_files chosen, int64_t commit_bytes)
{
    while (chosen.count > 0 && !*job->options->stop) {
        gs_data_files group = first_partitions(chosen, commit_bytes);
        chosen.items += group.count;
        chosen.count -= group.count;
        const gs_data_file *first = group.items[0], *last = group.items[group.count - 1];
        gs_period period = GS_NO_TIME;
        for (size_t i = 0; i < group.count; i++)
            period = gs_periods_span(period, gs_data_file_partition(group.items[i]));

        gs_error cause;
        gs_status status = compact_period(job, period, &cause);
        if (status == GS_CONFLICT) {
            gs_tally_add(&job->report->busy, tally_of(&group));
        } else if (!gs_is_out_of_space(status, &cause)) {
            note_failure(job, status, &cause);
        } else if (!gs_data_files_share_partition(first, last)) {
            compact_all(job, group, 0); /* each partition may have room by itself */
        } else {
            if (job->report->no_room.files == 0)
                job->report->no_room_cause = cause;
            gs_tally_add(&job->report->no_room, tally_of(&group));
        }
    }
}

gs_status gs_upkeep_compact(gs_table *table, const gs_upkeep_options *options,
                            gs_upkeep_report *report, gs_error *err)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    gs_table_layout layout;
    gs_status status = gs_table_stored_layout(table, &layout, err);
    if (status != GS_OK || !snapshot)
        return status;
    compaction job = {table,
                      options,
                      report,
                      gs_partitioning_unit_us(layout.partitioning),
                      gs_snapshot_sequence_number(snapshot),
                      gs_fs_now_us(gs_table_fs(table)),
                      .err = err};
    gs_scan *scan;
    gs_data_files chosen = {0};
    gs_period retained = {gs_upkeep_cutoff_us(options, job.now_us), GS_END_OF_TIME};
    status = gs_scan_open(table, retained, &scan, err);
    if (status == GS_OK)
        status = choose(&job, scan, &chosen, err);
    if (status == GS_OK && options->dry_run)
        gs_tally_add(&report->compacted, tally_of(&chosen));
    else if (status == GS_OK)
        compact_all(&job, chosen, gs_rewrite_bytes(options));
    free(chosen.items);
    gs_scan_close(scan);
    gs_strings_free(&job.damaged);
    return status == GS_OK ? job.status : status;
}
