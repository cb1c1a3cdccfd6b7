/* The main job: it moves records from the source to the table, until the source ends or the
 * operator stops it. */
#pragma once
#include "enrich/reference/reference.h"
#include "ingest/source/source.h"
#include "pipeline/config/settings.h"
#include "sink/sink.h"

typedef struct {
    uint64_t read;   /* records, whatever became of them */
    int64_t backlog; /* as in gs_source_batch */
    const gs_sink_totals *committed;
    uint64_t feed_shortened; /* messages that went to the feed without some of their values */
} gs_run_progress;

typedef struct {
    gs_source_flags source;
    bool keep_rejects;    /* though they are all of a table's first records */
    bool confirm_changes; /* to the settings that the table has on record */
    gs_rollback_policy after_rollback;
    gs_file_change changed_layers;
    int64_t changed_from_us;

    const atomic_bool *stop; /* once set, the run commits what it has read and ends */
    void (*on_progress)(void *context, const gs_run_progress *progress);
    void *context;
} gs_run_options;

typedef struct gs_run gs_run;

/* Checks all that it can, makes the table if there is none, and loads the reference data. Borrows
 * `settings`. */
gs_status gs_run_open(gs_settings *settings, const gs_run_options *options, gs_run **out,
                      gs_error *err);
void gs_run_close(gs_run *run);

gs_status gs_run_execute(gs_run *run, gs_error *err);

/* Any thread may ask, while the run is open. */
gs_run_progress gs_run_progress_of(const gs_run *run);

/* Logs what there is to say, beyond the totals, about the records that the run has seen. */
void gs_run_log_findings(const gs_run *run);
