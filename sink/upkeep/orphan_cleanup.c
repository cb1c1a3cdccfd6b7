/* Orphan cleanup. A file's date says when it was written, and not when the last reader could have
 * chosen it. So its grace period starts when it is first found unused, which unused.json records:
 *
 *     {"version": 1, "unused": {"<path>": <microseconds>}}
 */
#include "core/json.h"
#include "core/text.h"
#include "sink/upkeep/inventory.h"
#include "sink/upkeep/lease.h"
#include "sink/upkeep/upkeep.h"
#include "table/commit.h"

/* As long as Iceberg's remove_orphan_files waits for a job's commit. */
#define FOREIGN_GRACE_US (3 * GS_DAY_US)

enum {
    FORMAT_VERSION = 1
};

typedef struct {
    gs_table *table;
    const gs_upkeep_options *options;
    gs_upkeep_report *report;
    char *list_path;
    json_t *before, *after; /* the entries of unused.json */
    gs_inventory files;
    int64_t fence_us; /* every file to delete was written by then */
} cleanup;

static gs_status read_unused_list(cleanup *job, gs_error *err)
{
    gs_buffer text = {0};
    gs_status status = gs_fs_read(gs_table_fs(job->table), job->list_path, &text, err);
    /* A list that is lost or damaged only makes the files wait again. */
    json_t *document = json_loads(gs_buffer_text(&text), 0, NULL);
    job->before = json_incref(json_object_get(document, "unused"));
    if (gs_json_int(document, "version") > FORMAT_VERSION)
        status = gs_fail(err, GS_FAILED, "%s was written by a newer geosluice; upgrade this one",
                         job->list_path);
    json_decref(document);
    gs_buffer_free(&text);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status write_unused_list(const cleanup *job, gs_error *err)
{
    if (json_object_size(job->before) + json_object_size(job->after) == 0)
        return GS_OK;
    json_t *document = json_pack("{sisO}", "version", FORMAT_VERSION, "unused", job->after);
    char *text = json_dumps(document, JSON_COMPACT);
    gs_status status =
        gs_fs_replace(gs_table_fs(job->table), job->list_path, gs_bytes_of(text), err);
    free(text);
    json_decref(document);
    return status;
}

/* Whether an unused file is to go now. If not, it is noted for a later cleanup. */
static bool is_due(cleanup *job, const gs_inventory_file *file, int64_t now_us,
                   int64_t oldest_lease_us)
{
    if (file->kind == GS_INVENTORY_REJECTS)
        return file->modified_us < gs_upkeep_cutoff_us(job->options, now_us);

    const gs_referenced_files *forgotten = job->options->forgotten;
    /* With no grace period, these would include the ones that workers are writing. */
    if (forgotten && file->kind == GS_INVENTORY_TEMPORARY)
        return false;
    bool is_foreign = file->kind == GS_INVENTORY_FOREIGN &&
                      !(forgotten && gs_referenced_files_include(forgotten, file->path));

    const json_t *noted = json_object_get(job->before, file->path);
    /* A date in the future was noted by a fast clock. */
    int64_t since_us = json_is_integer(noted) ? GS_MIN(json_integer_value(noted), now_us) : now_us;
    int64_t grace_us = job->options->grace_ms * 1000;
    /* A young file is likely on its way to a commit, and its grace period is yet to come. */
    int64_t least_age_us = is_foreign ? FOREIGN_GRACE_US : grace_us / 2;
    bool is_old = now_us - file->modified_us >= least_age_us;
    /* The fence would stop a rewrite that began before it. */
    if (is_old && now_us - since_us >= grace_us && (forgotten || since_us < oldest_lease_us)) {
        job->fence_us = GS_MAX(job->fence_us, GS_MAX(since_us, file->modified_us));
        return true;
    }
    if (is_old)
        gs_json_set_int(job->after, file->path, since_us);
    gs_tally_file(&job->report->waiting, file->size);
    return false;
}

static gs_status find_due_files(cleanup *job, gs_error *err)
{
    gs_status status = gs_inventory_take(job->table, &job->files, err);
    if (status == GS_OK)
        status = gs_inventory_drop_used(&job->files, job->table, err);
    int64_t now_us, oldest_lease_us;
    if (status == GS_OK)
        status = gs_upkeep_now(job->table, job->options, &now_us, err);
    if (status == GS_OK)
        status = gs_leases_oldest(job->table, &oldest_lease_us, err);
    if (status != GS_OK)
        return status;
    size_t due = 0;
    for (size_t i = 0; i < job->files.count; i++) {
        if (is_due(job, &job->files.items[i], now_us, oldest_lease_us))
            job->files.items[due++] = job->files.items[i];
        else
            free(job->files.items[i].path);
    }
    job->files.count = due;
    return GS_OK;
}

static gs_status plan_fence(void *context, const gs_table *table, gs_table_change *change,
                            gs_error *err)
{
    (void)err;
    gs_table_change_fence_files(change, table, ((const cleanup *)context)->fence_us);
    return GS_OK;
}

/* A writer that was frozen for longer than the grace period may still mean to commit one of the
 * files. Either it does so before the fence, and the second look sees that, or it never can. */
static gs_status fence_out_writers(cleanup *job, gs_error *err)
{
    if (job->fence_us == GS_START_OF_TIME)
        return GS_OK;
    gs_status status = gs_table_commit(job->table, plan_fence, job, err);
    return status == GS_OK ? gs_inventory_drop_used(&job->files, job->table, err) : status;
}

static bool shares_folder(const char *path, const char *other)
{
    return strncmp(path, other, (size_t)(strrchr(path, '/') - path) + 1) == 0;
}

static gs_status delete_file(const cleanup *job, size_t index, gs_error *err)
{
    const gs_inventory_file *file = &job->files.items[index];
    gs_fs *fs = gs_table_fs(job->table);
    char *path = gs_format("%s/%s", gs_table_location(job->table), file->path);
    gs_status status = gs_fs_remove(fs, path, err);
    bool is_last = index + 1 == job->files.count || !shares_folder(file->path, file[1].path);
    if (status == GS_OK && is_last && strchr(file->path, '=')) {
        /* A partition's folder goes with its last file. */
        *strrchr(path, '/') = '\0';
        status = gs_fs_remove(fs, path, err);
    }
    free(path);
    return status == GS_CONFLICT ? GS_OK : status;
}

bool gs_upkeep_may_delete_files(const gs_table *table)
{
    const char *collects = gs_table_property(table, "gc.enabled");
    return !collects || !gs_text_is_word(gs_bytes_of(collects), "false");
}

gs_status gs_upkeep_remove_orphans(gs_table *table, const gs_upkeep_options *options,
                                   gs_upkeep_report *report, gs_error *err)
{
    if (!gs_upkeep_may_delete_files(table))
        return GS_OK;

    cleanup job = {
        .table = table,
        .options = options,
        .report = report,
        .list_path = gs_format("%s/" GS_UPKEEP_FOLDER "/unused.json", gs_table_location(table)),
        .after = json_object(),
        .fence_us = GS_START_OF_TIME,
    };
    gs_status status = read_unused_list(&job, err);
    if (status == GS_OK)
        status = find_due_files(&job, err);
    if (status == GS_OK && !options->dry_run)
        status = fence_out_writers(&job, err);
    for (size_t i = 0; status == GS_OK && i < job.files.count; i++) {
        if (*options->stop)
            status = gs_fail(err, GS_FAILED, "stopped");
        else if (!options->dry_run)
            status = delete_file(&job, i, err);
        if (status == GS_OK)
            gs_tally_file(&report->deleted, job.files.items[i].size);
    }
    if (status == GS_OK && !options->dry_run)
        status = write_unused_list(&job, err);
    gs_inventory_free(&job.files);
    json_decref(job.before);
    json_decref(job.after);
    free(job.list_path);
    return status;
}
