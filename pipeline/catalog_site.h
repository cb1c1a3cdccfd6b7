/* A config's catalog, with the config's layers for its regions. */
#pragma once
#include "catalog/catalog.h"
#include "pipeline/settings_catalog.h"
#include "pipeline/site.h"

typedef struct {
    const gs_settings *settings;
    gs_catalog *catalog;

    /* The layers, once they are needed: with their history if there is a table of events. */
    gs_site events;
    gs_reference *reference;
    gs_atlas *atlas;
} gs_catalog_site;

typedef enum {
    GS_CATALOG_EXISTING,
    GS_CATALOG_OR_NEW,
    GS_CATALOG_REINDEXED,
} gs_catalog_opening;

/* Where the catalog is. GS_BAD_CONFIG if the config has none. */
gs_status gs_catalog_site_options(const gs_settings *settings, gs_catalog_options *out,
                                  gs_error *err);

/* Borrows `settings`, and `out` must not move. Close it whatever the result. */
gs_status gs_catalog_site_open(const gs_settings *settings, gs_catalog_opening opening,
                               gs_catalog_site *out, gs_error *err);
void gs_catalog_site_close(gs_catalog_site *site);
