/* How each kind of table and side file is repaired. Rollups come after the events that they are
 * computed from. */
#include "sink/check/check.h"

#include "core/text.h"
#include "enrich/reference/log.h"
#include "sink/check/repair.h"
#include "sink/rollup/definition.h"
#include "sink/rollup/rollup.h"
#include "table/commit.h"
#include "table/rejects/rejects.h"

typedef struct {
    const gs_checker *checker;
    gs_table *events;
    const char *location; /* as the config spells it, for the findings */
    const gs_restore_options *restore;
    const gs_rollups_options *rollups;
    const gs_rollup_options *rollup; /* the one that is being checked */
} events_check;

/* ---- Events ---- */

static gs_status restore_events(const void *context, gs_table *table, const gs_data_files *damaged,
                                gs_error *err)
{
    const events_check *check = context;
    gs_restorer *restorer;
    gs_repair_outcome outcome;
    gs_status status =
        gs_restorer_open(table, check->restore, check->checker->options, &restorer, err);
    if (status != GS_OK)
        return gs_checker_report_repair(check->checker, gs_table_location(table), damaged->count,
                                        &outcome, status, err);
    for (size_t first = 0, end = 0; status == GS_OK && first < damaged->count; first = end) {
        while (end < damaged->count &&
               gs_data_files_share_partition(damaged->items[first], damaged->items[end]))
            end++;
        gs_data_files files = {.items = damaged->items + first, .count = end - first};
        char *place =
            gs_format("the events from %s",
                      gs_timestamp_format(gs_data_file_partition(*files.items).from_us).text);
        status = gs_restore_partition(restorer, &files, &outcome, err);
        status =
            gs_checker_report_repair(check->checker, place, files.count, &outcome, status, err);
        free(place);
    }
    gs_restorer_close(restorer);
    return status;
}

/* ---- Rollups ---- */

/* All at once, since each update may add to any period, and would read that period's file. */
static gs_status recompute(const events_check *check, const gs_table *table,
                           const gs_periods *periods, gs_error *err)
{
    gs_rollup *rollup;
    gs_status status = gs_rollup_open(check->rollups, check->rollup, check->events, &rollup, err);
    if (status == GS_OK)
        status = gs_rollup_recompute(rollup, periods, check->checker->options->stop, err);
    gs_rollup_close(rollup);
    gs_repair_outcome outcome;
    gs_repair_outcome_set(&outcome, GS_FINDING_REPAIRED,
                          "computed %zu periods from the events again", periods->count);
    return gs_checker_report_repair(check->checker, gs_table_location(table), periods->count,
                                    &outcome, status, err);
}

static gs_status plan_removal(void *context, const gs_table *table, gs_table_change *change,
                              gs_error *err)
{
    (void)table, (void)err;
    gs_table_change_swap_files(change, context, &(gs_data_files){0});
    return GS_OK;
}

static gs_status drop_or_refuse_periods(const events_check *check, gs_table *table,
                                        gs_data_files *files, gs_error *err)
{
    bool drops = check->checker->options->accept_loss;
    gs_repair_outcome outcome;
    gs_repair_outcome_set(&outcome, drops ? GS_FINDING_DROPPED : GS_FINDING_UNRESTORABLE,
                          "retention has dropped the events of %zu periods", files->count);
    gs_status status = drops ? gs_table_commit(table, plan_removal, files, err) : GS_OK;
    return gs_checker_report_repair(check->checker, gs_table_location(table), files->count,
                                    &outcome, status, err);
}

static gs_status repair_rollup(const void *context, gs_table *table, const gs_data_files *damaged,
                               gs_error *err)
{
    const events_check *check = context;
    int64_t retained_from_us = gs_table_instant(check->events, GS_RETAINED_FROM_KEY);
    int32_t time_id = gs_batch_find(gs_table_schema(table), GS_EVENT_TIME)->field_id;
    gs_periods periods = {0};
    gs_data_files too_old = {0};
    for (size_t i = 0; i < damaged->count; i++) {
        int64_t start_us[2];
        if (gs_data_file_integer_bounds(damaged->items[i], time_id, start_us) &&
            start_us[0] >= retained_from_us)
            *gs_list_add(&periods) = (gs_period){start_us[0], start_us[1] + 1};
        else
            *gs_list_add(&too_old) = damaged->items[i];
    }
    gs_status status =
        too_old.count > 0 ? drop_or_refuse_periods(check, table, &too_old, err) : GS_OK;
    if (status == GS_OK && periods.count > 0)
        status = recompute(check, table, &periods, err);
    free(periods.items);
    free(too_old.items);
    return status;
}

static gs_status check_rollup(events_check *check, gs_error *err)
{
    gs_table *table;
    gs_status status = gs_rollup_table_open(gs_table_fs(check->events), check->rollup, &table, err);
    if (status == GS_NOT_FOUND)
        return GS_OK;
    if (status == GS_OK)
        status = gs_check_table(check->checker, table, repair_rollup, check, err);
    gs_table_close(table);
    return status;
}

/* ---- The files beside the events ---- */

/* A file that has gone since it was listed is no damage: rejects are there to be deleted. */
static gs_status verify_side_file(const gs_checker *checker, gs_fs *fs, const char *path,
                                  gs_damaged_files *damaged, gs_error *err)
{
    if (*checker->options->stop)
        return gs_fail(err, GS_FAILED, "stopped");
    gs_file_info info = {0};
    bool has_checksums = false;
    gs_status status = gs_fs_stat(fs, path, &info, err);
    if (status == GS_OK)
        status = gs_verify_parquet(fs, path, info.size, &has_checksums, err);
    if (status == GS_NOT_FOUND)
        return GS_OK;
    gs_checker_count_file(checker, info.size, status, has_checksums);
    return gs_damaged_files_note(damaged, path, status, err);
}

static gs_status check_rejects(const events_check *check, gs_error *err)
{
    const gs_checker *checker = check->checker;
    gs_strings paths = {0};
    gs_damaged_files damaged = {0};
    gs_status status = gs_rejects_list(check->events, check->location, &paths, err);
    for (size_t i = 0; status == GS_OK && i < paths.count; i++)
        status =
            verify_side_file(checker, gs_table_fs(check->events), paths.items[i], &damaged, err);
    gs_checker_report_damage(checker, &damaged);
    for (size_t i = 0; status == GS_OK && checker->options->repair && i < damaged.count; i++) {
        bool drops = checker->options->accept_loss;
        gs_repair_outcome outcome;
        gs_repair_outcome_set(&outcome, drops ? GS_FINDING_DROPPED : GS_FINDING_UNRESTORABLE,
                              "only this file said which records its commit had rejected");
        status =
            drops ? gs_fs_remove(gs_table_fs(check->events), damaged.items[i].path, err) : GS_OK;
        status = gs_checker_report_repair(checker, damaged.items[i].path, 1, &outcome, status, err);
    }
    gs_damaged_files_free(&damaged);
    gs_strings_free(&paths);
    return status;
}

static gs_status verify_reference_rows(const events_check *check, gs_damaged_files *damaged,
                                       gs_error *err)
{
    gs_fs *fs = gs_table_fs(check->events);
    char *folder = gs_reference_log_path((gs_reference_log){fs, check->location}, "rows");
    gs_listing listing;
    gs_status status = gs_fs_list(fs, folder, &listing, err);
    for (size_t i = 0; status == GS_OK && i < listing.count; i++) {
        char *path = gs_format("%s/%s", folder, listing.items[i].name);
        if (gs_text_ends_in(path, ".parquet"))
            status = verify_side_file(check->checker, fs, path, damaged, err);
        free(path);
    }
    gs_listing_free(&listing);
    free(folder);
    return status;
}

static gs_status check_reference(const events_check *check, gs_error *err)
{
    const gs_checker *checker = check->checker;
    gs_damaged_files damaged = {0};
    gs_status status = verify_reference_rows(check, &damaged, err);
    gs_checker_report_damage(checker, &damaged);
    for (size_t i = 0; status == GS_OK && checker->options->repair && i < damaged.count; i++)
        gs_checker_refuse_repair(
            checker, damaged.items[i].path,
            "it holds a past version of the reference data; restore it from a backup");
    gs_damaged_files_free(&damaged);
    return status;
}

/* The next run needs it, and so does a repair from input files. */
static gs_status check_ledger(const gs_checker *checker, const gs_table *events, gs_error *err)
{
    gs_committed_offsets offsets;
    gs_status status = gs_committed_offsets_read(events, &offsets, err);
    gs_committed_offsets_free(&offsets);
    if (status == GS_OK || status == GS_UNAVAILABLE)
        return status;
    gs_damaged_file fault = {.fault = err->message};
    gs_checker_report_damage(checker, &(gs_damaged_files){.items = &fault, .count = 1});
    return GS_OK;
}

gs_status gs_check_events(const gs_checker *checker, gs_table *events,
                          const gs_restore_options *restore, const gs_rollups_options *rollups,
                          gs_error *err)
{
    events_check check = {checker, events, restore->reference.location, restore,
                          .rollups = rollups};
    gs_status status = gs_check_table(checker, events, restore_events, &check, err);
    if (status == GS_OK)
        status = check_ledger(checker, events, err);
    if (status == GS_OK)
        status = check_rejects(&check, err);
    if (status == GS_OK)
        status = check_reference(&check, err);
    for (size_t i = 0; status == GS_OK && i < rollups->count; i++) {
        check.rollup = &rollups->items[i];
        status = check_rollup(&check, err);
    }
    return status;
}

/* ---- The catalog ---- */

static gs_status refuse_records(const void *context, gs_table *table, const gs_data_files *damaged,
                                gs_error *err)
{
    (void)damaged, (void)err;
    gs_checker_refuse_repair(context, gs_table_location(table),
                             "the catalog has no source to read again; restore its backup");
    return GS_OK;
}

gs_status gs_check_catalog(const gs_checker *checker, gs_table *table, gs_error *err)
{
    return gs_check_table(checker, table, refuse_records, checker, err);
}
