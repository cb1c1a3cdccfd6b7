/* Beside the files that the damaged manifests listed, the folder may hold ones that were replaced
 * or never committed. Those share events with a listed or a newer file, or hold only events past
 * the checkpoint. What is left must come to the very number of files and rows that are missing. */
#include "sink/check/repair.h"

#include "core/clock.h"
#include "core/text.h"
#include "sink/upkeep/inventory.h"
#include "sink/upkeep/upkeep.h"
#include "table/entry.h"

#include <inttypes.h>

typedef struct {
    gs_table *table;
    const gs_verified_snapshot *snapshot;
    const gs_check_options *options;
    gs_table_layout layout;
    gs_committed_offsets committed;
    gs_inventory unlisted; /* by folder, then newest first */
    gs_data_files found;
    const char *doubtful; /* a file that was passed over though some of its rows are in no other */
} rebuild;

static gs_bytes folder_of(const char *path)
{
    const char *end = strrchr(path, '/'),
               *start = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;
    return start ? (gs_bytes){start + 1, (size_t)(end - start - 1)} : gs_bytes_of("");
}

static int compare_unlisted(const void *a, const void *b)
{
    const gs_inventory_file *left = a, *right = b;
    int order = gs_bytes_compare(folder_of(left->path), folder_of(right->path));
    return order ? order : GS_COMPARE(right->modified_us, left->modified_us);
}

static gs_status list_unlisted(rebuild *job, gs_error *err)
{
    json_t *listed = json_object();
    for (size_t i = 0; i < job->snapshot->files.count; i++)
        json_object_set_new_nocheck(listed, basename(job->snapshot->files.items[i]->path),
                                    json_true());
    gs_inventory *all = &job->unlisted;
    gs_status status = gs_inventory_take(job->table, all, err);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        char *path = all->items[i].path;
        if (gs_text_starts_with(path, "data/") && gs_text_ends_in(path, ".parquet") &&
            !json_object_get(listed, basename(path))) {
            all->items[kept] = all->items[i];
            all->items[kept++].path = gs_format("%s/%s", gs_table_location(job->table), path);
        }
        free(path);
    }
    all->count = kept;
    gs_sort(all->items, kept, sizeof *all->items, compare_unlisted);
    json_decref(listed);
    return status;
}

/* Passes over a file that is damaged, as one is whose upload was cut short. */
static gs_status take_file(rebuild *job, const gs_inventory_file *unlisted, int64_t from_us,
                           gs_error *err)
{
    if (*job->options->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    gs_data_file *file;
    gs_status status = gs_data_file_describe(gs_table_fs(job->table), unlisted->path,
                                             unlisted->size, &job->layout, &file, err);
    if (status != GS_OK)
        return gs_is_damage(status) ? GS_OK : status;
    if (file->period.until_us > from_us &&
        gs_periods_overlap(file->period, job->snapshot->unlisted.period))
        *gs_list_add(&job->found) = file;
    else
        gs_data_file_free(file);
    return GS_OK;
}

static gs_status take_all(rebuild *job, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < job->unlisted.count; i++)
        status = take_file(job, &job->unlisted.items[i], GS_START_OF_TIME, err);
    return status;
}

typedef struct {
    const gs_committed_offsets *committed; /* NULL to take every event as committed */
    const gs_origin_set *held;             /* by the files of one folder that are in the table */
    int64_t rows, held_rows, committed_rows;
} comparison;

static void compare_origin(void *context, gs_row_origin origin)
{
    comparison *file = context;
    file->rows++;
    file->held_rows += gs_origin_set_has(file->held, origin);
    file->committed_rows +=
        !file->committed ||
        origin.offset < gs_committed_offsets_end(file->committed, origin.source, origin.partition);
}

static gs_status hold_listed(const rebuild *job, gs_bytes folder, gs_origin_set *held,
                             gs_error *err)
{
    const gs_data_files *listed = &job->snapshot->files;
    gs_status status = GS_OK;
    for (size_t i = 0; (status == GS_OK || gs_is_damage(status)) && i < listed->count; i++)
        if (gs_bytes_equal(folder_of(listed->items[i]->path), folder))
            status = gs_visit_origins(gs_table_fs(job->table), listed->items[i]->path, NULL,
                                      gs_collect_origin, held, err);
    return gs_is_damage(status) ? GS_OK : status;
}

static gs_status take_unless_orphan(rebuild *job, const gs_inventory_file *unlisted,
                                    const gs_committed_offsets *committed, gs_origin_set *held,
                                    gs_error *err)
{
    gs_fs *fs = gs_table_fs(job->table);
    size_t found_before = job->found.count;
    comparison file = {.committed = committed, .held = held};
    gs_status status = gs_visit_origins(fs, unlisted->path, NULL, compare_origin, &file, err);
    if (status == GS_OK && file.held_rows > 0 && file.held_rows < file.rows)
        job->doubtful = unlisted->path;
    if (status == GS_OK && file.held_rows == 0 && file.committed_rows > 0)
        status = take_file(job, unlisted, gs_table_instant(job->table, GS_RETAINED_FROM_KEY), err);
    if (status == GS_OK && job->found.count > found_before)
        status = gs_visit_origins(fs, unlisted->path, NULL, gs_collect_origin, held, err);
    return gs_is_damage(status) ? GS_OK : status;
}

static gs_status take_all_but_orphans(rebuild *job, const gs_committed_offsets *committed,
                                      gs_error *err)
{
    gs_data_files_free(&job->found);
    job->doubtful = NULL;
    gs_origin_set held = {0};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < job->unlisted.count; i++) {
        const gs_inventory_file *unlisted = &job->unlisted.items[i];
        gs_bytes folder = folder_of(unlisted->path);
        if (i == 0 || !gs_bytes_equal(folder, folder_of(unlisted[-1].path))) {
            gs_origin_set_free(&held);
            status = hold_listed(job, folder, &held, err);
        }
        if (status == GS_OK)
            status = take_unless_orphan(job, unlisted, committed, &held, err);
    }
    gs_origin_set_free(&held);
    return status;
}

static int64_t rows_found(const rebuild *job)
{
    int64_t rows = 0;
    for (size_t i = 0; i < job->found.count; i++)
        rows += job->found.items[i]->rows;
    return rows;
}

static bool is_exact(const rebuild *job)
{
    return (int64_t)job->found.count == job->snapshot->unlisted.files &&
           rows_found(job) == job->snapshot->unlisted.rows;
}

static gs_status find_files(rebuild *job, gs_error *err)
{
    if (job->snapshot->unlisted.files == 0)
        return GS_OK;
    gs_status status = gs_table_stored_layout(job->table, &job->layout, err);
    job->layout.parquet.sorted_by = NULL;
    if (status == GS_OK)
        status = list_unlisted(job, err);
    if (status == GS_OK && (int64_t)job->unlisted.count == job->snapshot->unlisted.files)
        status = take_all(job, err);
    if (status != GS_OK || is_exact(job))
        return status;
    status = gs_committed_offsets_read(job->table, &job->committed, err);
    if (status == GS_OK)
        status = take_all_but_orphans(job, &job->committed, err);
    /* Offsets past the checkpoint may be those of an earlier file or log of the same name. Only an
     * exact count confirms that they were never committed. */
    return status != GS_OK || is_exact(job) ? status : take_all_but_orphans(job, NULL, err);
}

static gs_status plan_rebuild(void *context, const gs_table *table, gs_table_change *change,
                              gs_error *err)
{
    (void)table, (void)err;
    const rebuild *job = context;
    for (size_t i = 0; i < job->snapshot->damaged.count; i++)
        gs_table_change_drop_manifest(change, job->snapshot->damaged.items[i].path);
    for (size_t i = 0; i < job->found.count; i++) {
        job->found.items[i]->written_us = gs_now_us();
        gs_table_change_add_file(change, job->found.items[i]);
    }
    gs_table_change_mark_rewrite(change);
    /* The earlier snapshots name the damaged files, and rollups and upkeep would read them. */
    gs_table_change_expire_all(change);
    return GS_OK;
}

/* A file that is listed anew comes after the deletes, which would no longer apply to it. */
static bool would_undo_deletes(const gs_verified_snapshot *snapshot)
{
    bool has_deletes = snapshot->unlisted.has_deletes;
    for (size_t i = 0; i < snapshot->files.count && !has_deletes; i++)
        has_deletes =
            snapshot->files.items[i]->content != GS_CONTENT_ROWS &&
            gs_periods_overlap(snapshot->files.items[i]->period, snapshot->unlisted.period);
    return has_deletes;
}

static void judge(const rebuild *job, gs_repair_outcome *out)
{
    if (is_exact(job)) {
        gs_repair_outcome_set(out, GS_FINDING_REPAIRED,
                              "listed %zu data files anew, and forgot the earlier snapshots",
                              job->found.count);
        return;
    }
    if (job->doubtful) {
        gs_repair_outcome_set(
            out, GS_FINDING_UNRESTORABLE,
            "%s shares only some of its events with other files, and there is no telling "
            "which belong in the table; move it or them away, and repeat",
            job->doubtful);
        return;
    }
    bool may_drop = job->options->accept_loss && rows_found(job) <= job->snapshot->unlisted.rows;
    gs_repair_outcome_set(out, may_drop ? GS_FINDING_DROPPED : GS_FINDING_UNRESTORABLE,
                          "the damaged manifests listed %" PRId64 " rows in %" PRId64
                          " files, and the table's folder has %" PRId64
                          " rows in %zu files for them",
                          job->snapshot->unlisted.rows, job->snapshot->unlisted.files,
                          rows_found(job), job->found.count);
}

gs_status gs_rebuild_manifests(gs_table *table, const gs_verified_snapshot *snapshot,
                               const gs_check_options *options, gs_repair_outcome *out,
                               gs_error *err)
{
    if (would_undo_deletes(snapshot)) {
        gs_repair_outcome_set(
            out, GS_FINDING_UNRESTORABLE,
            "rebuilding the manifests would bring back rows that another engine has "
            "deleted; roll the table back with that engine");
        return GS_OK;
    }
    rebuild job = {table, snapshot, .options = options};
    gs_status status = find_files(&job, err);
    judge(&job, out);
    if (status == GS_OK && out->kind != GS_FINDING_UNRESTORABLE)
        status = gs_table_commit(table, plan_rebuild, &job, err);
    gs_data_files_free(&job.found);
    gs_inventory_free(&job.unlisted);
    gs_committed_offsets_free(&job.committed);
    return status;
}
