#include "pipeline/maintenance.h"

#include "pipeline/rollups.h"
#include "pipeline/settings_catalog.h"
#include "pipeline/settings_rollups.h"
#include "pipeline/staleness.h"
#include "sink/checkpoint.h"
#include "sink/upkeep/claim.h"

typedef struct {
    const gs_settings *settings;
    gs_upkeep_round *round;
    gs_upkeep_options options;
    gs_status status; /* the first failure */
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

static void take_step(chores *work, gs_upkeep_step *step, gs_table *table)
{
    gs_error cause;
    succeeds(work,
             *work->options.stop ? gs_fail(&cause, GS_FAILED, "stopped")
                                 : step(table, &work->options, &work->round->report, &cause),
             &cause);
}

static bool has_turn(chores *work, const gs_table *table, const char *chore, int64_t interval_ms)
{
    gs_error cause;
    /* A little early, or a file's coarse date could make a lone worker miss every other turn. */
    gs_status status = work->round->takes_turns
                           ? gs_claim_turn(table, chore, interval_ms / 10 * 9, &cause)
                           : GS_OK;
    return status != GS_CONFLICT && succeeds(work, status, &cause);
}

static bool has_round(chores *work, const gs_table *table)
{
    return has_turn(work, table, "round", work->settings->upkeep->interval_ms);
}

static void expire_and_sweep(chores *work, gs_table *table)
{
    take_step(work, gs_upkeep_expire_snapshots, table);
    if (has_turn(work, table, "sweep", work->options.grace_ms / 2))
        take_step(work, gs_upkeep_sweep, table);
}

/* Rollups outlive the rows, so nothing may go that they have not seen. In a run they have a thread
 * of their own to catch up on. */
static void wait_for_rollups(chores *work, gs_fs *fs)
{
    gs_error cause;
    if (!work->round->takes_turns && !work->options.dry_run)
        succeeds(work, gs_rollups_catch_up(work->settings, &cause), &cause);
    int64_t *reached = &work->options.followed_up_to;
    if (!succeeds(work, gs_rollups_reached(work->settings, fs, reached, &cause), &cause))
        *reached = 0;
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

static void maintain_site(chores *work, const gs_site *site)
{
    gs_error cause;
    wait_for_rollups(work, site->fs);
    take_step(work, gs_upkeep_drop_old_rows, site->table);
    take_step(work, gs_upkeep_compact, site->table);
    if (!work->options.dry_run)
        succeeds(work, gs_staleness_condense(site, &cause), &cause);
    wait_for_rollups(work, site->fs);
    expire_and_sweep(work, site->table);
    maintain_rollups(work, site->fs);
}

gs_status gs_maintain_events(const gs_settings *settings, gs_upkeep_round *round, gs_error *err)
{
    gs_site site;
    chores work = {settings, round, round->options, gs_site_open(settings, &site, err), err};
    if (work.status == GS_OK)
        work.status = gs_site_check_rewritable(&site, err);
    if (work.status == GS_OK && has_round(&work, site.table))
        maintain_site(&work, &site);
    gs_site_close(&site);
    return work.status;
}

gs_status gs_maintain_catalog(const gs_settings *settings, gs_upkeep_round *round, gs_error *err)
{
    const gs_catalog_settings *catalog = settings->catalog;
    gs_fs *fs;
    gs_table *table = NULL;
    chores work = {settings, round, round->options,
                   gs_fs_open(catalog->location, &catalog->fs, &fs, err), err};
    work.options.retention_ms = 0;
    work.options.parquet = (gs_parquet_options){0};
    if (work.status == GS_OK)
        work.status = gs_table_open(fs, catalog->location, &table, err);
    if (work.status == GS_OK && has_round(&work, table)) {
        take_step(&work, gs_upkeep_compact, table);
        expire_and_sweep(&work, table);
    }
    gs_table_close(table);
    gs_fs_close(fs);
    return work.status;
}

gs_status gs_site_check_rewritable(const gs_site *site, gs_error *err)
{
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_table_refresh(site->table, err);
    if (status == GS_OK)
        status = gs_site_check_table(site, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(site->table, &checkpoint, err);
    gs_checkpoint_free(checkpoint);
    return status;
}
