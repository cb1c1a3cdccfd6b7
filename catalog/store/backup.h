/* Backups, and the check that the table and the index are whole. A backup is a folder of Parquet
 * files with the table's rows, and "backup.json", which lists them. It may be moved. */
#pragma once
#include "catalog/catalog.h"

typedef struct {
    int64_t revision; /* the last that is there */
    int64_t rows;     /* that were copied or checked */
} gs_catalog_totals;

/* Adds what the backup at `location` lacks. If it is cut short, the backup stays as it was. */
gs_status gs_catalog_back_up(gs_catalog *catalog, const char *location, gs_catalog_totals *out,
                             gs_error *err);

/* Makes the table, in one commit. It must be absent or empty. */
gs_status gs_catalog_restore(const gs_catalog_options *options, const char *location,
                             gs_catalog_totals *out, gs_error *err);

/* Reads every row: none may be missing, doubled or changed, and the index must hold the latest of
 * each entry. GS_FAILED, with the way out, if not. */
gs_status gs_catalog_check(gs_catalog *catalog, gs_catalog_totals *out, gs_error *err);
