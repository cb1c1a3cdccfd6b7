/* A config with its table of events, open, and the options that modules take from the two. */
#pragma once
#include "enrich/reference/reference.h"
#include "pipeline/config/settings.h"
#include "sink/microbatch.h"
#include "table/table.h"

typedef struct {
    const gs_settings *settings;
    gs_fs *fs;
    gs_table *table;
} gs_table_context;

/* GS_NOT_FOUND if no run has made the table yet; `out` then has all but the table. Borrows
 * `settings`. Close `out` whatever the result. */
gs_status gs_table_context_open(const gs_settings *settings, gs_table_context *out, gs_error *err);
void gs_table_context_close(gs_table_context *context);

/* Makes the table, or opens it if another worker just has. `enriched` is the enricher's schema. */
gs_status gs_table_context_create_table(gs_table_context *context, const gs_schema *enriched,
                                        gs_error *err);

/* Fails if the config would write rows that do not belong with the table's. */
gs_status gs_table_context_check_table(const gs_table_context *context, gs_error *err);

/* Whether the config or the table hashes ids, or the config drops fields. Rejects are then redacted
 * before they are shown, since no run may have rewritten their files yet. Needs no key. */
bool gs_table_context_redacts_rejects(const gs_table_context *context);

/* The level of the table's `geoid`. */
int gs_table_context_geoid_level(const gs_table_context *context);

gs_destination gs_table_context_destination(const gs_table_context *context);
gs_reference_options gs_table_context_reference_options(const gs_table_context *context);
