/* Keeps any of our Iceberg tables quick to read and no larger than it need be. It is safe beside
 * readers, writers and other workers' upkeep, and safe to kill. */
#pragma once
#include "table/referenced_files.h"

#include <stdatomic.h>

#define GS_UPKEEP_FOLDER "_geosluice/upkeep"
#define GS_LEASES_FOLDER GS_UPKEEP_FOLDER "/claims"

typedef struct {
    bool is_enabled; /* whether rounds run in the background */
    int64_t interval_ms;
    int64_t retention_ms; /* rows are dropped at this age; 0 keeps them */

    int64_t history_ms; /* how long a snapshot is kept once another has followed it */
    int64_t grace_ms;   /* how long a file is kept once nothing uses it */
    int64_t quiet_ms;   /* a partition that has not grown for this long is finished */
    size_t file_bytes, memory_bytes;
    size_t threads;             /* at least 1; they share the memory */
    gs_parquet_options parquet; /* with no `sorted_by`, the table's order */

    /* The sequence number that the table's rollups have reached, or INT64_MAX. They still need
     * that snapshot and all that came later, whatever its age. */
    int64_t rolled_up_to;

    /* If set, it must hold of the table as it is at the moment that retention drops rows. */
    gs_status (*check_before_drop)(const void *context, gs_error *err);
    const void *context;

    /* An erasure sets this to the files of the history that it has just forgotten. Orphan cleanup
     * then deletes those at once, whoever wrote them, and waits for no lease. */
    const gs_referenced_files *forgotten;

    bool dry_run;
    const atomic_bool *stop; /* once it is set, the running step fails */
} gs_upkeep_options;

/* As gs_table_checked_now. A dry run writes nothing, so it trusts this machine's clock. */
gs_status gs_upkeep_now(const gs_table *table, const gs_upkeep_options *options, int64_t *now_us,
                        gs_error *err);

/* What is older than this is past its retention. */
int64_t gs_upkeep_cutoff_us(const gs_upkeep_options *options, int64_t now_us);

typedef struct {
    uint64_t files, bytes;
} gs_file_tally;

static inline void gs_tally_add(gs_file_tally *sum, gs_file_tally more)
{
    *sum = (gs_file_tally){sum->files + more.files, sum->bytes + more.bytes};
}

static inline void gs_tally_file(gs_file_tally *tally, int64_t size)
{
    gs_tally_add(tally, (gs_file_tally){1, (uint64_t)size});
}

/* What was done, or in a dry run would be. Each step adds to it. */
typedef struct {
    gs_file_tally dropped;
    gs_file_tally compacted, written; /* a dry run does not know the second */
    gs_file_tally busy;               /* left uncompacted, since someone else was at work there */
    gs_file_tally no_room;            /* left uncompacted, since the disk or $TMPDIR is too full */
    gs_error no_room_cause;
    gs_file_tally purged; /* rewritten without their deleted rows */
    uint64_t expired_snapshots;
    gs_file_tally deleted, waiting; /* unused files past their grace period, and within it */
} gs_upkeep_report;

typedef gs_status gs_upkeep_step(gs_table *table, const gs_upkeep_options *options,
                                 gs_upkeep_report *report, gs_error *err);

/* Takes the partitions that are past their retention out of the table. */
gs_upkeep_step gs_upkeep_drop_old_rows;

/* Merges small files into large ones, sorted across their partition. A merge that runs out of
 * space, on a thread that does not wait for it (core/backoff.h), is undone and skipped. */
gs_upkeep_step gs_upkeep_compact;

/* Rewrites the files that another engine's delete files apply to, which lets both go. */
gs_upkeep_step gs_upkeep_apply_deletes;

/* Commits forget snapshots by their number; this does so by their age. */
gs_upkeep_step gs_upkeep_expire_snapshots;

/* Deletes the files that nothing uses; no other step deletes any but its own. It lists every
 * partition. */
gs_upkeep_step gs_upkeep_remove_orphans;

/* False if gc.enabled is, which is Iceberg's way to say that another table shares the files. */
bool gs_upkeep_may_delete_files(const gs_table *table);

/* Which files of a partition are worth merging. A merge must be at least 1.5 times as large as
 * its largest input, so a row's rewrites grow only with the logarithm of the partition's size.
 * Chooses among one partition's `files`, oldest first, for files of `file_bytes`. While a partition
 * grows, only small files are merged, into 8 times the largest. Once it `is_finished` all may be,
 * so that it ends up sorted as a whole. The caller frees the array, and not its files. */
gs_data_files gs_select_for_merging(gs_data_files files, int64_t file_bytes, bool is_finished);
