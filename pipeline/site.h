/* A config's table, and what lies beside it. */
#pragma once
#include "pipeline/reference.h"
#include "pipeline/settings.h"
#include "sink/microbatch.h"
#include "table/table.h"

typedef struct {
    const gs_settings *settings;
    gs_fs *fs;
    gs_table *table;
} gs_site;

/* GS_NOT_FOUND if no run has made the table yet; `out` then has all but the table. Borrows
 * `settings`. Close `out` whatever the result. */
gs_status gs_site_open(const gs_settings *settings, gs_site *out, gs_error *err);
void gs_site_close(gs_site *site);

/* A handle of the caller's own on the same table. */
gs_status gs_site_open_table(const gs_site *site, gs_table **out, gs_error *err);

/* Makes the table, or opens it if another worker just has. `enriched` has the enricher's columns.
 */
gs_status gs_site_create_table(gs_site *site, const gs_schema *enriched, gs_error *err);

/* Fails if the config would write rows that do not belong with the table's. */
gs_status gs_site_check_table(const gs_site *site, gs_error *err);

/* Whether `table`, a handle on the site's, has never had a row or a reject. */
gs_status gs_site_is_unused(const gs_site *site, const gs_table *table, bool *out, gs_error *err);

/* The level of the table's `geoid`. */
int gs_site_geoid_level(const gs_site *site);

/* Calls `visit` with every reject, of events and of pushes. */
typedef void gs_rejects_visitor(void *context, const gs_batch *rejects);
gs_status gs_site_visit_rejects(const gs_site *site, gs_rejects_visitor *visit, void *context,
                                gs_error *err);

gs_destination gs_site_destination(const gs_site *site);
gs_reference_options gs_site_reference_options(const gs_site *site);
