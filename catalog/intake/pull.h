/* Fetching a provider's records. A pass over its source commits as it goes, each time with the
 * place that it has reached, so the next one takes up where an interrupted one left off. */
#pragma once
#include "catalog/intake/batch.h"

typedef enum {
    GS_PULL_DUE,    /* the retries and the pass whose time has come */
    GS_PULL_NOW,    /* every retry, and a pass */
    GS_PULL_AFRESH, /* the same, reading even what has not changed */
} gs_pull_mode;

/* Whether GS_PULL_DUE would do anything. */
bool gs_pull_is_due(gs_catalog *catalog, const json_t *provider);

/* No mode cuts short a server's Retry-After. Logs what came of it. Stopping is no failure. */
gs_status gs_pull_provider(const gs_catalog_intake *intake, const json_t *provider,
                           gs_pull_mode mode, gs_error *err);
