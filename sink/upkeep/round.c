#include "sink/upkeep/round.h"

#include "core/backoff.h"
#include "pipeline/config/catalog.h"
#include "pipeline/config/recorded.h"
#include "pipeline/config/rollups.h"
#include "sink/rollup/rollups.h"
#include "sink/upkeep/lease.h"
#include "sink/upkeep/staleness.h"
#include "table/checkpoint.h"

typedef struct {
    const gs_settings *settings;
    gs_upkeep_round *round;
    gs_upkeep_options options;
    gs_file_tally waiting_before; /* in the report, to which only the last sweep may add */
    gs_status status;             /* the first failure */
    gs_error *err;
} chores;

static bool succeeds(chores *work, gs_status status, const gs_error *cause)
{
    if (status != GS_OK && work->status == GS_OK) {
        /* A file that is missing is not the missing table that callers pass over. */
        work->status = status == GS_NOT_FOUND ? GS_FAILED : status;
        *work->err = *cause;
    }
    return status == GS_OK;
}

static bool take_step(chores *work, gs_upkeep_step *step, gs_table *table)
{
    gs_error cause;
    gs_upkeep_report *report = &work->round->report;
    gs_status status = *work->options.stop ? gs_fail(&cause, GS_FAILED, "stopped")
                                           : step(table, &work->options, report, &cause);
    /* Files can be deleted only after a commit, which needs a little room itself. */
    if (gs_is_out_of_space(status, &cause)) {
        gs_table_remove_old_versions(table);
        status = step(table, &work->options, report, &cause);
    }
    if (gs_is_out_of_space(status, &cause))
        gs_error_prefix(&cause, "upkeep needs a few megabytes for its own commits; free them, or "
                                "raise the quota");
    return succeeds(work, status, &cause);
}

static gs_status check_clock(gs_table *table, const gs_upkeep_options *options,
                             gs_upkeep_report *report, gs_error *err)
{
    (void)report;
    return gs_upkeep_now(table, options, &(int64_t){0}, err);
}

static bool has_turn(chores *work, const gs_table *table, const char *chore, int64_t interval_ms)
{
    gs_error cause;
    /* A little early, or a file's coarse date could make a lone worker miss every other turn. */
    gs_status status = work->round->takes_turns
                           ? gs_lease_turn(table, chore, interval_ms / 10 * 9, &cause)
                           : GS_OK;
    return status != GS_CONFLICT && succeeds(work, status, &cause);
}

/* A worker whose clock is wrong leaves its turn to the others. It does not compact either, since
 * that takes ever more space while nothing is deleted. */
static bool has_round(chores *work, gs_table *table)
{
    return take_step(work, check_clock, table) &&
           has_turn(work, table, "round", work->settings->upkeep->interval_ms);
}

static void expire_and_sweep(chores *work, gs_table *table)
{
    take_step(work, gs_upkeep_expire_snapshots, table);
    if (has_turn(work, table, "sweep", work->options.grace_ms / 2))
        take_step(work, gs_upkeep_remove_orphans, table);
}

/* Rollups outlive the rows, so nothing may go that they have not seen. */
static void follow_rollups(chores *work, gs_fs *fs)
{
    gs_error cause;
    int64_t *reached = &work->options.followed_up_to;
    if (!succeeds(work, gs_rollups_reached(work->settings, fs, reached, &cause), &cause))
        *reached = 0;
}

/* In a run, the rollups have a thread of their own to catch up on. */
static void wait_for_rollups(chores *work, gs_fs *fs)
{
    gs_error cause;
    if (!work->round->takes_turns && !work->options.dry_run)
        succeeds(work, gs_rollups_catch_up(work->settings, work->options.stop, &cause), &cause);
    follow_rollups(work, fs);
}

/* A rollup writes each period whole and drops its own old rows. */
static void maintain_rollups(chores *work, gs_fs *fs)
{
    const gs_rollups_settings *rollups = work->settings->rollups;
    work->options.followed_up_to = INT64_MAX;
    for (size_t i = 0; i < rollups->count; i++) {
        gs_error cause;
        gs_table *table;
        gs_status status = gs_table_open_named(fs, rollups->items[i].location,
                                               rollups->items[i].table_name, &table, &cause);
        if (status != GS_NOT_FOUND && succeeds(work, status, &cause))
            expire_and_sweep(work, table);
        gs_table_close(table);
    }
}

/* Frees the space of the events and of their rollups. */
static void reclaim(chores *work, const gs_table_context *table_context)
{
    work->round->report.waiting = work->waiting_before;
    follow_rollups(work, table_context->fs);
    expire_and_sweep(work, table_context->table);
    maintain_rollups(work, table_context->fs);
}

/* Whether a sweep deletes what the step before it has let go of. */
static bool frees_at_once(const chores *work)
{
    return work->options.grace_ms == 0 && !work->options.dry_run;
}

/* Whether some merges had no room, and may have it once the others' old files are deleted. */
static bool compact(chores *work, gs_table *table)
{
    gs_upkeep_report *report = &work->round->report, before = *report;
    take_step(work, gs_upkeep_compact, table);
    if (!frees_at_once(work) || report->no_room.files == before.no_room.files ||
        report->compacted.files == before.compacted.files)
        return false;
    report->no_room = before.no_room;
    report->busy = before.busy;
    return true;
}

/* A round by hand frees space before the steps that need it. In a run, the last round just has. */
static bool frees_first(const chores *work)
{
    return !work->round->takes_turns && !work->options.dry_run;
}

/* Another worker may have added a rollup since the round began, which has yet to count the rows. */
static gs_status check_config(const void *table_context, gs_error *err)
{
    return gs_table_config_check(table_context, err);
}

static void maintain_site(chores *work, const gs_table_context *table_context)
{
    gs_error cause;
    work->options.check_before_drop = check_config;
    work->options.context = table_context;
    if (frees_first(work))
        reclaim(work, table_context);
    wait_for_rollups(work, table_context->fs);
    take_step(work, gs_upkeep_drop_old_rows, table_context->table);
    if (work->round->report.dropped.files > 0 && frees_at_once(work))
        reclaim(work, table_context);
    while (compact(work, table_context->table))
        reclaim(work, table_context);
    if (!work->options.dry_run)
        succeeds(work, gs_staleness_condense(table_context, &cause), &cause);
    wait_for_rollups(work, table_context->fs);
    reclaim(work, table_context);
}

static void maintain_catalog(chores *work, gs_table *table)
{
    if (frees_first(work))
        expire_and_sweep(work, table);
    for (bool again = true; again;) {
        again = compact(work, table);
        work->round->report.waiting = work->waiting_before;
        expire_and_sweep(work, table);
    }
}

static chores begin_chores(const gs_settings *settings, gs_upkeep_round *round, gs_error *err)
{
    gs_backoff_set_frees_space(true);
    return (chores){settings, round, round->options, round->report.waiting, .err = err};
}

static gs_status end_chores(const chores *work)
{
    gs_backoff_set_frees_space(false);
    return work->status;
}

gs_status gs_maintain_events(const gs_settings *settings, gs_upkeep_round *round, gs_error *err)
{
    gs_table_context table_context;
    chores work = begin_chores(settings, round, err);
    work.status = gs_table_context_open(settings, &table_context, err);
    if (work.status == GS_OK)
        work.status = gs_table_context_check_rewritable(&table_context, err);
    if (work.status == GS_OK && has_round(&work, table_context.table))
        maintain_site(&work, &table_context);
    gs_table_context_close(&table_context);
    return end_chores(&work);
}

gs_status gs_maintain_catalog(const gs_settings *settings, gs_upkeep_round *round, gs_error *err)
{
    const gs_catalog_settings *catalog = settings->catalog;
    gs_fs *fs;
    gs_table *table = NULL;
    chores work = begin_chores(settings, round, err);
    work.options.retention_ms = 0;
    work.options.parquet = (gs_parquet_options){0};
    work.status = gs_fs_open(catalog->location, &catalog->fs, &fs, err);
    if (work.status == GS_OK)
        work.status = gs_table_open(fs, catalog->location, &table, err);
    if (work.status == GS_OK && has_round(&work, table))
        maintain_catalog(&work, table);
    gs_table_close(table);
    gs_fs_close(fs);
    return end_chores(&work);
}

gs_status gs_table_context_check_rewritable(const gs_table_context *table_context, gs_error *err)
{
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_table_refresh(table_context->table, err);
    if (status == GS_OK)
        status = gs_table_context_check_table(table_context, err);
    if (status == GS_OK)
        status = gs_table_config_check(table_context, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(table_context->table, &checkpoint, err);
    gs_checkpoint_free(checkpoint);
    return status;
}
