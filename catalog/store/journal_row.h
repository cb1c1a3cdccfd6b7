/* Turns an edit into a row of the journal. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/store/regions.h"

/* Adds an edit to the journal's `rows`, with its revision and the time of storing left at zero.
 * `regions` may be NULL. After a failure the batch is fit only to be freed. */
gs_status gs_journal_add_edit(gs_batch *rows, const gs_catalog_edit *edit, gs_regions *regions,
                              gs_error *err);
