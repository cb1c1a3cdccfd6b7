/* Rewrites files one for one, without the rows that another engine's delete files name, and without
 * those of erased subscribers. It works on a rollup's table too. */
#pragma once
#include "ingest/privacy/erasure_list.h"
#include "sink/upkeep/upkeep.h"
#include "table/scan.h"

typedef struct {
    const gs_upkeep_options *options;
    const gs_erasure_list *erased; /* NULL to apply only the deletes */

    /* Each purge adds to these. */
    _Atomic uint64_t files, bytes; /* that were replaced */
    _Atomic uint64_t erased_rows;
} gs_purge;

/* `files` are some of the scan's, in its order. They are replaced in several commits. GS_CONFLICT
 * if another writer got to some first, after all the others have been done. */
gs_status gs_purge_files(gs_purge *purge, const gs_table *table, const gs_scan *scan,
                         gs_data_files files, gs_error *err);
