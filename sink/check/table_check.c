/* A table is checked from the top down: its manifests, its history, and then its data files, since
 * the repair of each needs what lies above it to be whole. */
#include "sink/check/repair.h"

#include "core/parallel.h"
#include "table/entry.h"

#include <pthread.h>

typedef struct {
    const gs_checker *checker;
    gs_table *table;
    gs_verified_snapshot snapshot;
    pthread_mutex_t lock;
    gs_damaged_files damaged; /* data files and delete files */
} table_check;

/* ---- Reporting ---- */

void gs_checker_report_damage(const gs_checker *checker, const gs_damaged_files *damaged)
{
    checker->report->damaged += damaged->count;
    for (size_t i = 0; i < damaged->count; i++)
        checker->options->on_finding(checker->options->context, GS_FINDING_DAMAGED,
                                     damaged->items[i].fault);
}

gs_status gs_checker_report_repair(const gs_checker *checker, const char *place, size_t files,
                                   gs_repair_outcome *outcome, gs_status status,
                                   const gs_error *err)
{
    if (status != GS_OK && (*checker->options->stop || status == GS_UNAVAILABLE))
        return status;
    if (status != GS_OK)
        *outcome = (gs_repair_outcome){GS_FINDING_UNRESTORABLE, *err};
    if (outcome->kind != GS_FINDING_UNRESTORABLE)
        checker->report->repaired += files;
    gs_error_prefix(&outcome->text, "%s", place);
    checker->options->on_finding(checker->options->context, outcome->kind, outcome->text.message);
    return GS_OK;
}

void gs_checker_refuse_repair(const gs_checker *checker, const char *place, const char *reason)
{
    gs_error text;
    gs_error_set(&text, "%s: %s", place, reason);
    checker->options->on_finding(checker->options->context, GS_FINDING_UNRESTORABLE, text.message);
}

void gs_checker_count_file(const gs_checker *checker, int64_t size, gs_status status,
                           bool has_checksums)
{
    gs_check_report *report = checker->report;
    report->files++;
    report->bytes += (uint64_t)size;
    report->without_checksums += status == GS_OK && !has_checksums;
}

/* ---- Manifests ---- */

static gs_status read_snapshot(table_check *check, gs_error *err)
{
    gs_verified_snapshot_free(&check->snapshot);
    gs_status status = gs_table_refresh(check->table, err);
    return status == GS_OK ? gs_verify_snapshot(check->table, &check->snapshot, err) : status;
}

static gs_status check_manifests(table_check *check, gs_error *err)
{
    const gs_checker *checker = check->checker;
    gs_status status = read_snapshot(check, err);
    size_t damaged = check->snapshot.damaged.count;
    gs_checker_report_damage(checker, &check->snapshot.damaged);
    checker->report->manifests += check->snapshot.manifests;
    if (status != GS_OK || damaged == 0 || !checker->options->repair)
        return status;
    gs_repair_outcome outcome;
    status = gs_rebuild_manifests(check->table, &check->snapshot, checker->options, &outcome, err);
    status = gs_checker_report_repair(checker, gs_table_location(check->table), damaged, &outcome,
                                      status, err);
    return status == GS_OK ? read_snapshot(check, err) : status;
}

static gs_status plan_expiry(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    (void)context, (void)table, (void)err;
    gs_table_change_expire_all(change);
    return GS_OK;
}

static gs_status forget_history(gs_table *table, gs_repair_outcome *out, gs_error *err)
{
    gs_damaged_files left = {0};
    gs_status status = gs_table_commit(table, plan_expiry, NULL, err);
    if (status == GS_OK)
        status = gs_verify_history(table, &left, err);
    if (left.count == 0)
        gs_repair_outcome_set(out, GS_FINDING_REPAIRED,
                              "forgot the earlier snapshots; no row is lost");
    else
        gs_repair_outcome_set(out, GS_FINDING_UNRESTORABLE,
                              "a tag or a branch keeps a damaged snapshot; drop it");
    gs_damaged_files_free(&left);
    return status;
}

static gs_status check_history(table_check *check, gs_error *err)
{
    const gs_checker *checker = check->checker;
    gs_damaged_files damaged = {0};
    gs_status status = gs_verify_history(check->table, &damaged, err);
    gs_checker_report_damage(checker, &damaged);
    /* While the current snapshot is damaged, a rollback may be the way on. */
    if (status == GS_OK && damaged.count > 0 && checker->options->repair &&
        check->snapshot.damaged.count == 0) {
        gs_repair_outcome outcome;
        status = forget_history(check->table, &outcome, err);
        status = gs_checker_report_repair(checker, gs_table_location(check->table), damaged.count,
                                          &outcome, status, err);
    }
    gs_damaged_files_free(&damaged);
    return status;
}

/* ---- Data files ---- */

static gs_status verify_data_file(void *context, size_t index, gs_error *err)
{
    table_check *check = context;
    if (*check->checker->options->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    const gs_data_file *file = check->snapshot.files.items[index];
    bool has_checksums;
    gs_status status = gs_verify_data_file(gs_table_fs(check->table), file, &has_checksums, err);
    pthread_mutex_lock(&check->lock);
    gs_checker_count_file(check->checker, file->size, status, has_checksums);
    status = gs_damaged_files_note(&check->damaged, file->path, status, err);
    pthread_mutex_unlock(&check->lock);
    return status;
}

static int compare_partitions(const void *a, const void *b)
{
    const gs_data_file *left = *(gs_data_file *const *)a, *right = *(gs_data_file *const *)b;
    if (left->period.from_us != right->period.from_us)
        return left->period.from_us < right->period.from_us ? -1 : 1;
    return strcmp(left->path, right->path);
}

/* Passes over the files that upkeep has replaced, and may have deleted, since the check began.
 * `out` borrows the damaged files of rows from the snapshot. */
static gs_status report_live(table_check *check, gs_data_files *out, gs_error *err)
{
    gs_status status = read_snapshot(check, err);
    gs_data_files *live = &check->snapshot.files;
    gs_list_sort(live, compare_partitions);
    for (size_t i = 0; status == GS_OK && i < live->count; i++) {
        gs_data_file *file = live->items[i];
        gs_damaged_file *found = gs_damaged_files_find(&check->damaged, file->path);
        if (!found)
            continue;
        gs_checker_report_damage(check->checker, &(gs_damaged_files){.items = found, .count = 1});
        if (file->content == GS_CONTENT_ROWS)
            *gs_list_add(out) = file;
        else if (check->checker->options->repair)
            gs_checker_refuse_repair(
                check->checker, file->path,
                "only the engine that wrote this delete file knows which rows it deleted");
    }
    return status;
}

gs_status gs_check_table(const gs_checker *checker, gs_table *table, gs_files_repair *repair,
                         const void *context, gs_error *err)
{
    table_check check = {checker, table, .lock = PTHREAD_MUTEX_INITIALIZER};
    gs_data_files damaged = {0};
    gs_status status = check_manifests(&check, err);
    if (status == GS_OK)
        status = check_history(&check, err);
    if (status == GS_OK)
        status = gs_parallel_for(check.snapshot.files.count, checker->options->threads,
                                 verify_data_file, &check, err);
    if (status == GS_OK && check.damaged.count > 0)
        status = report_live(&check, &damaged, err);
    if (status == GS_OK && damaged.count > 0 && checker->options->repair)
        status = repair(context, table, &damaged, err);
    free(damaged.items);
    gs_damaged_files_free(&check.damaged);
    gs_verified_snapshot_free(&check.snapshot);
    return status;
}
