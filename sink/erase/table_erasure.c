#include "sink/erase/table_erasure.h"

#include "core/parallel.h"
#include "core/text.h"
#include "ingest/privacy/erased_rows.h"
#include "sink/upkeep/inventory.h"

void gs_table_erasure_free(gs_table_erasure *job)
{
    gs_strings_free(&job->clean);
}

/* ---- Searching files ---- */

typedef struct {
    const char *path;
    int64_t size;
    gs_data_file *file; /* NULL for one that was found by listing the folder */
    bool is_unreadable, holds_id;
} candidate;

typedef struct {
    const gs_table_erasure *job;
    const gs_schema *schema; /* the table's */
    GS_LIST(candidate) candidates;
} search;

static void consider(search *work, candidate file)
{
    const gs_strings *clean = &work->job->clean;
    if (clean->count == 0 || !bsearch(&(const char *){basename(file.path)}, clean->items,
                                      clean->count, sizeof(char *), gs_compare_strings))
        *gs_list_add(&work->candidates) = file;
}

/* A column goes by its present name if the table still has it. */
static void rename_columns(gs_schema *stored, const gs_schema *current)
{
    for (size_t i = 0; i < stored->columns.count; i++) {
        const gs_column *now =
            gs_columns_find_id(&current->columns, stored->columns.items[i].field_id);
        if (now)
            gs_column_rename(&stored->columns.items[i], now->name);
    }
}

static bool select_columns(const search *work, gs_parquet_reader *reader)
{
    gs_schema stored = gs_batch_like(gs_parquet_schema(reader));
    rename_columns(&stored, work->schema);
    bool *is_wanted = gs_alloc(stored.columns.count, sizeof *is_wanted), has_any = false;
    for (size_t i = 0; i < stored.columns.count; i++)
        has_any |= is_wanted[i] =
            gs_erased_rows_need(work->job->purge.erased, &stored.columns.items[i]);
    gs_parquet_select(reader, is_wanted, NULL);
    free(is_wanted);
    gs_batch_free(&stored);
    return has_any;
}

/* It reads the file as it is, so it also sees the rows that delete files hide. */
static gs_status search_file(void *context, size_t index, gs_error *err)
{
    const search *work = context;
    const gs_purge *purge = &work->job->purge;
    candidate *file = &work->candidates.items[index];
    gs_parquet_reader *reader = NULL;
    gs_status status =
        *purge->options->stop
            ? gs_fail(err, GS_FAILED, "stopped")
            : gs_parquet_open(gs_table_fs(work->job->table), file->path, file->size, &reader, err);
    gs_batch rows = {0};
    bool has_columns = status == GS_OK && select_columns(work, reader);
    while (has_columns && !file->holds_id && gs_parquet_next(reader, &rows, &status, err)) {
        rename_columns(&rows, work->schema);
        file->holds_id = gs_erased_rows_drop(purge->erased, &rows, NULL) > 0;
    }
    gs_batch_free(&rows);
    gs_parquet_close(reader);
    /* A file that the table does not use may be half written, or gone since it was listed. */
    file->is_unreadable = !file->file && gs_is_damage(status);
    return file->is_unreadable ? GS_OK : gs_advise_check(status, err);
}

static gs_status search_all(gs_table_erasure *job, search *work, gs_error *err)
{
    gs_status status = gs_parallel_for(work->candidates.count, job->purge.options->threads,
                                       search_file, work, err);
    for (size_t i = 0; status == GS_OK && i < work->candidates.count; i++) {
        const candidate *file = &work->candidates.items[i];
        if (!file->holds_id && !file->is_unreadable)
            gs_strings_add(&job->clean, basename(file->path));
    }
    gs_strings_sort_unique(&job->clean);
    return status;
}

/* ---- The current snapshot ---- */

/* A file of equality deletes may hold an id, and can go only once it applies to nothing. */
static gs_status find_dirty(gs_table_erasure *job, const gs_scan *scan, gs_data_files *out,
                            gs_error *err)
{
    search work = {job, .schema = gs_scan_schema(scan)};
    const gs_data_files *live = gs_scan_files(scan);
    for (size_t i = 0; i < live->count; i++) {
        gs_data_file *file = live->items[i];
        if (gs_data_file_has_deletes(file))
            *gs_list_add(out) = file;
        else
            consider(&work,
                     (candidate){gs_data_file_path(file), gs_data_file_size(file), .file = file});
    }
    gs_status status = search_all(job, &work, err);
    for (size_t i = 0; i < work.candidates.count; i++)
        if (work.candidates.items[i].holds_id)
            *gs_list_add(out) = work.candidates.items[i].file;
    free(work.candidates.items);
    return status;
}

gs_status gs_table_erasure_purge(gs_table_erasure *job, bool *is_clean, gs_error *err)
{
    gs_scan *scan = NULL;
    gs_data_files dirty = {0};
    gs_status status = gs_table_refresh(job->table, err);
    if (status == GS_OK)
        status = gs_scan_open(job->table, GS_ALL_TIME, &scan, err);
    if (status == GS_OK)
        status = find_dirty(job, scan, &dirty, err);
    *is_clean = status == GS_OK && dirty.count == 0;
    if (status == GS_OK)
        status = gs_purge_files(&job->purge, job->table, scan, dirty, err);
    free(dirty.items);
    gs_scan_close(scan);
    return status == GS_CONFLICT ? GS_OK : status;
}

/* ---- History ---- */

static gs_status plan_forgetting(void *context, const gs_table *table, gs_table_change *change,
                                 gs_error *err)
{
    (void)context, (void)err;
    if (gs_table_current_snapshot(table)) {
        gs_table_change_scrub_manifests(change);
        gs_table_change_expire_all(change);
    }
    return GS_OK;
}

gs_status gs_table_erasure_forget(gs_table_erasure *job, gs_error *err)
{
    gs_referenced_files used = {0};
    gs_upkeep_options options = *job->purge.options;
    options.grace_ms = options.retention_ms = 0;
    options.forgotten = &used;
    gs_status status = gs_table_refresh(job->table, err);
    if (status == GS_OK)
        status = gs_referenced_files_find(job->table, &used, err);
    if (status == GS_OK)
        status = gs_table_commit(job->table, plan_forgetting, NULL, err);
    if (status == GS_OK)
        status = gs_upkeep_remove_orphans(job->table, &options, &job->cleanup, err);
    gs_strings_free(&used);
    return status;
}

/* ---- The folder ---- */

static gs_status explain_survivor(const gs_table *table, const char *path, gs_error *err)
{
    gs_referenced_files used = {0};
    gs_status status = gs_referenced_files_find(table, &used, err);
    const char *cause =
        "the table does not use it, so delete it unless another engine is about to commit it";
    if (gs_referenced_files_include(&used, path))
        cause = "a tag or a branch keeps it, so drop that";
    else if (!gs_upkeep_may_delete_files(table))
        cause = "the table has gc.enabled=false, so set that to true";
    gs_strings_free(&used);
    return status == GS_OK
               ? gs_fail(err, GS_CONFLICT, "%s still holds an erased id; %s, and erase again", path,
                         cause)
               : status;
}

gs_status gs_table_erasure_verify(gs_table_erasure *job, gs_error *err)
{
    gs_inventory inventory;
    gs_strings paths = {0};
    search work = {job, .schema = gs_table_schema(job->table)};
    gs_status status = gs_inventory_take(job->table, &inventory, err);
    for (size_t i = 0; i < inventory.count; i++) {
        const gs_inventory_file *file = &inventory.items[i];
        if (!gs_text_starts_with(file->path, "data/") || !gs_text_ends_in(file->path, ".parquet"))
            continue;
        char *path = gs_format("%s/%s", gs_table_location(job->table), file->path);
        *gs_list_add(&paths) = path;
        consider(&work, (candidate){path, .size = file->size});
    }
    if (status == GS_OK)
        status = search_all(job, &work, err);
    for (size_t i = 0; status == GS_OK && i < work.candidates.count; i++)
        if (work.candidates.items[i].holds_id)
            status = explain_survivor(job->table, work.candidates.items[i].path, err);
    free(work.candidates.items);
    gs_strings_free(&paths);
    gs_inventory_free(&inventory);
    return status;
}
