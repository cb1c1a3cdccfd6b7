/* A publication moves a rollup's table to a later snapshot of the events. It writes anew the ranges
 * that the backlog touches, and swaps their files and the watermark in one commit. */
#pragma once
#include "sink/rollup/merge.h"

/* A worker's handles for one rollup. */
typedef struct {
    const gs_rollups_options *common;
    const gs_rollup_options *options;
    gs_table *events, *table;
    gs_calendar calendar;
    gs_bound_spec spec;
    gs_schema columns;
    gs_table_layout layout;
    bool has_warned_of_missing;
} gs_publisher;

/* Binds the spec and the columns to the events' present schema. */
gs_status gs_publisher_bind(gs_publisher *publisher, gs_error *err);

typedef struct {
    gs_publisher *publisher;
    const gs_watermark *from;
    gs_backlog backlog;
    gs_scan *scan; /* of the rollup's periods that change */
    gs_stored_files stored;
    gs_data_files added;
} gs_publication;

/* Only reads. It fills in the `events` and the `calendar` of `goal`. The caller frees `out`, after
 * a failure too. */
gs_status gs_publication_plan(gs_publisher *publisher, gs_backlog_options goal, gs_publication *out,
                              gs_error *err);
void gs_publication_free(gs_publication *publication);

/* The stored rows of the periods that get events. It may rewrite them all. */
int64_t gs_publication_stored_rows(const gs_publication *publication);

/* Adds the files of one share of the keys to `added`. Fails soon after `stop` is set. */
gs_status gs_publication_write(gs_publication *publication, gs_key_range share,
                               const atomic_bool *stop, gs_error *err);

/* Needs the files of every share. GS_CONFLICT if another publication was first. */
gs_status gs_publication_commit(gs_publication *publication, gs_error *err);

/* Deletes the added files, which no commit may have used. */
void gs_publication_discard(const gs_publication *publication);
