/* Removes the rows of erased subscribers from one table, of events or of a rollup, in three steps.
 */
#pragma once
#include "sink/upkeep/purge.h"

/* Fill in the first two members. */
typedef struct {
    gs_table *table;
    gs_purge purge;
    gs_strings clean; /* the sorted names of the files that were read and hold no such row */
    gs_upkeep_report cleanup;
} gs_table_erasure;

void gs_table_erasure_free(gs_table_erasure *job);

/* Searches the current snapshot's files that are not known to be clean, and replaces those that
 * hold such rows. Call it until `is_clean`, which then holds of the new files too. */
gs_status gs_table_erasure_purge(gs_table_erasure *job, bool *is_clean, gs_error *err);

/* Forgets every earlier snapshot, and deletes the files that only those used. */
gs_status gs_table_erasure_forget(gs_table_erasure *job, gs_error *err);

/* Searches every Parquet file in the table's folder that is not known to be clean, whether or not
 * the table uses it. GS_CONFLICT, with the cause, if one holds an erased id. */
gs_status gs_table_erasure_verify(gs_table_erasure *job, gs_error *err);
