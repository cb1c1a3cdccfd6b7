/* Replaces damaged files of events: it copies the row groups that are whole, and reads the other
 * rows again from the source. */
#pragma once
#include "enrich/enricher.h"
#include "enrich/reference/reference.h"
#include "ingest/source/source_reader.h"
#include "sink/check/repair.h"
#include "sink/upkeep/upkeep.h"

/* How a run makes the table's rows. */
typedef struct {
    gs_source_reader_options source;
    const gs_enrich_options *enrich;
    gs_reference_options reference;
    const gs_upkeep_options *upkeep;

    /* Must fail if rows that are made so do not belong in the table. */
    gs_status (*check_rewritable)(const void *context, gs_error *err);
    const void *context;
} gs_restore_options;

typedef struct gs_restorer gs_restorer;

/* Borrows its arguments. */
gs_status gs_restorer_open(gs_table *table, const gs_restore_options *restore,
                           const gs_check_options *options, gs_restorer **out, gs_error *err);
void gs_restorer_close(gs_restorer *restorer);

/* Restores, in one commit, those of the `damaged` files, all of one partition, that are live. */
gs_status gs_restore_partition(gs_restorer *restorer, const gs_data_files *damaged,
                               gs_repair_outcome *out, gs_error *err);
