/* Erases subscribers from a table's events, rollups, rejects and history. It is safe beside
 * workers, and safe to kill: the same call finishes the work. */
#pragma once
#include "ingest/privacy/erasure_list.h"
#include "ingest/privacy/privacy.h"
#include "sink/rollup/options.h"
#include "sink/upkeep/upkeep.h"

typedef struct {
    gs_erasure_request *requests; /* of clear ids, which are replaced by their stored form */
    size_t request_count;
    const gs_privacy_options *privacy; /* may be NULL */
    const gs_rollups_options *rollups;
    gs_upkeep_options upkeep;
} gs_erase_options;

typedef struct {
    uint64_t events, rollup_rows, rejects;
    gs_file_tally rewritten, deleted;
    uint64_t verified_files;
} gs_erase_report;

/* GS_BAD_USAGE, with nothing changed, if the table has no such field. */
gs_status gs_erase(gs_table *events, const gs_erase_options *options, gs_erase_report *out,
                   gs_error *err);
