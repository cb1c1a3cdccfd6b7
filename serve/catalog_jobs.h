/* What a server does for its catalog in the background: it follows the table, compacts it, tidies
 * the index, publishes the matches of saved searches, and backs up and checks on the config's
 * schedule. */
#pragma once
#include "pipeline/catalog_context.h"

typedef struct gs_catalog_jobs gs_catalog_jobs;

/* Borrows `catalog_context`. Stop `out` whatever the result. */
gs_status gs_catalog_jobs_start(const gs_catalog_context *catalog_context, gs_catalog_jobs **out,
                                gs_error *err);

/* Waits for the work in hand. */
void gs_catalog_jobs_stop(gs_catalog_jobs *jobs);

/* Fails while the table cannot be followed, so that answers and grants may be stale. */
gs_status gs_catalog_jobs_check(gs_catalog_jobs *jobs, gs_error *err);

void gs_catalog_jobs_append_metrics(gs_catalog_jobs *jobs, gs_buffer *out);
