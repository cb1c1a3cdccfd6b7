/* What run_setup.c assembles and run.c drives. */
#pragma once
#include "ingest/first_records.h"
#include "ingest/privacy/privacy.h"
#include "ingest/reject_watch.h"
#include "ingest/source/kafka/table_group.h"
#include "pipeline/enrichment.h"
#include "pipeline/exchange/overlap.h"
#include "pipeline/maintain.h"
#include "pipeline/run.h"
#include "pipeline/table_output.h"
#include "sink/rollup/rollups.h"

struct gs_run {
    gs_run_options options;
    gs_table_context table_context;
    gs_mapping *mapping;
    gs_decoder *decoder; /* NULL, and `group` empty, if the source is files */
    gs_table_group group;
    bool has_recorded_config;
    int64_t config_revision; /* the table's, once it has */
    gs_privacy *privacy;
    gs_enrichment enrichment;
    gs_table_output *table_output;
    gs_rollups *rollups;
    gs_upkeep_thread *upkeep_thread;

    gs_overlap *overlap;
    gs_first_records first_records;
    gs_reject_watch watch;
    _Atomic uint64_t read;
    _Atomic int64_t backlog;
    _Atomic int64_t weighted_backlog; /* in which a large record counts once for each kB */
    int64_t record_kbytes;            /* the mean of the last records read */
    atomic_bool has_failed;           /* one flow has, so the other must end */
};
