/* A config's catalog, with the config's layers for its regions. */
#pragma once
#include "catalog/catalog.h"
#include "pipeline/config/intake.h"
#include "pipeline/table_context.h"

typedef struct {
    const gs_settings *settings;
    gs_catalog *catalog;

    /* The layers, once they are needed: with their history if there is a table of events. */
    gs_table_context events;
    gs_reference *reference;
    gs_reference_snapshot *reference_snapshot;
} gs_catalog_context;

typedef enum {
    GS_CATALOG_EXISTING,
    GS_CATALOG_OR_NEW,
    GS_CATALOG_REINDEXED,
} gs_catalog_opening;

/* Where the catalog is. GS_BAD_CONFIG if the config has none. */
gs_status gs_catalog_context_options(const gs_settings *settings, gs_catalog_options *out,
                                     gs_error *err);

/* Borrows `settings`, and `out` must not move. Close it whatever the result. */
gs_status gs_catalog_context_open(const gs_settings *settings, gs_catalog_opening opening,
                                  gs_catalog_context *out, gs_error *err);
void gs_catalog_context_close(gs_catalog_context *context);

/* The intake that the config describes. Borrows its arguments. Close `out` whatever the result. */
gs_status gs_catalog_intake_open(const gs_catalog_context *context, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err);
void gs_catalog_intake_close(gs_catalog_intake *intake);
