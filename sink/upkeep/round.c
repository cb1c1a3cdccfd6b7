#include "sink/upkeep/round.h"

#include "sink/rollup/definition.h"
#include "sink/rollup/rollups.h"
#include "sink/upkeep/lease.h"
#include "sink/upkeep/staleness.h"

typedef struct {
    gs_upkeep_round *round;
    gs_upkeep_options options;
    const gs_rollups_options *rollups;
    gs_file_tally waiting_before; /* in the report, to which only the last cleanup may add */
    gs_status status;             /* the first failure */
    gs_error *err;
} round_state;

static bool succeeds(round_state *work, gs_status status, const gs_error *cause)
{
    if (status != GS_OK && work->status == GS_OK) {
        /* A file that is missing is not the missing table that callers pass over. */
        work->status = status == GS_NOT_FOUND ? GS_FAILED : status;
        *work->err = *cause;
    }
    return status == GS_OK;
}

static bool take_step(round_state *work, gs_upkeep_step *step, gs_table *table)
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

static bool has_turn(round_state *work, const gs_table *table, const char *task,
                     int64_t interval_ms)
{
    gs_error cause;
    /* A little early, or a file's coarse date could make a lone worker miss every other turn. */
    gs_status status = work->round->takes_turns
                           ? gs_lease_take_turn(table, task, interval_ms / 10 * 9, &cause)
                           : GS_OK;
    return status != GS_CONFLICT && succeeds(work, status, &cause);
}

/* A worker whose clock is wrong leaves its turn to the others. It does not compact either, since
 * that takes ever more space while nothing is deleted. */
static bool has_round(round_state *work, gs_table *table)
{
    return take_step(work, check_clock, table) &&
           has_turn(work, table, "round", work->options.interval_ms);
}

static void expire_and_clean(round_state *work, gs_table *table)
{
    take_step(work, gs_upkeep_expire_snapshots, table);
    if (has_turn(work, table, "sweep", work->options.grace_ms / 2))
        take_step(work, gs_upkeep_remove_orphans, table);
}

/* Rollups outlive the rows, so nothing may go that they have not seen. */
static void read_watermarks(round_state *work, gs_fs *fs)
{
    gs_error cause;
    int64_t *reached = &work->options.rolled_up_to;
    if (!succeeds(work, gs_rollups_reached(work->rollups, fs, reached, &cause), &cause))
        *reached = 0;
}

/* In a run, the rollups have a thread of their own to catch up on. */
static void wait_for_rollups(round_state *work, const gs_table *events)
{
    gs_error cause;
    if (!work->round->takes_turns && !work->options.dry_run)
        succeeds(work, gs_rollups_catch_up(work->rollups, events, work->options.stop, &cause),
                 &cause);
    read_watermarks(work, gs_table_fs(events));
}

/* A rollup sizes its own files and drops its own old rows. */
static void maintain_rollups(round_state *work, gs_fs *fs)
{
    const gs_rollups_options *rollups = work->rollups;
    work->options.rolled_up_to = INT64_MAX;
    for (size_t i = 0; i < rollups->count; i++) {
        gs_error cause;
        gs_table *table;
        gs_status status = gs_rollup_table_open(fs, &rollups->items[i], &table, &cause);
        if (status != GS_NOT_FOUND && succeeds(work, status, &cause))
            expire_and_clean(work, table);
        gs_table_close(table);
    }
}

/* Frees the space of the events and of their rollups. */
static void reclaim(round_state *work, gs_table *events)
{
    work->round->report.waiting = work->waiting_before;
    read_watermarks(work, gs_table_fs(events));
    expire_and_clean(work, events);
    maintain_rollups(work, gs_table_fs(events));
}

/* Whether orphan cleanup can delete the files that the step before it has replaced. */
static bool frees_at_once(const round_state *work)
{
    return work->options.grace_ms == 0 && !work->options.dry_run;
}

/* Whether some merges had no room, and may have it once the others' old files are deleted. */
static bool compact(round_state *work, gs_table *table)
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

/* `maintain` frees space before the steps that need it. In a run, the last round just has. */
static bool frees_first(const round_state *work)
{
    return !work->round->takes_turns && !work->options.dry_run;
}

gs_status gs_upkeep_events(gs_table *events, const gs_rollups_options *rollups,
                           gs_upkeep_round *round, gs_error *err)
{
    round_state work = {round, round->options, rollups, round->report.waiting, .err = err};
    if (!has_round(&work, events))
        return work.status;
    if (frees_first(&work))
        reclaim(&work, events);
    wait_for_rollups(&work, events);
    take_step(&work, gs_upkeep_drop_old_rows, events);
    if (round->report.dropped.files > 0 && frees_at_once(&work))
        reclaim(&work, events);
    while (compact(&work, events))
        reclaim(&work, events);
    take_step(&work, gs_upkeep_apply_deletes, events);
    gs_error cause;
    if (!work.options.dry_run)
        succeeds(&work, gs_staleness_condense(events, &cause), &cause);
    wait_for_rollups(&work, events);
    reclaim(&work, events);
    return work.status;
}

gs_status gs_upkeep_plain_table(gs_table *table, gs_upkeep_round *round, gs_error *err)
{
    round_state work = {round, round->options, .waiting_before = round->report.waiting, .err = err};
    work.options.retention_ms = 0;
    work.options.parquet = (gs_parquet_options){0};
    if (!has_round(&work, table))
        return work.status;
    if (frees_first(&work))
        expire_and_clean(&work, table);
    for (bool again = true; again;) {
        again = compact(&work, table);
        round->report.waiting = work.waiting_before;
        expire_and_clean(&work, table);
    }
    return work.status;
}
