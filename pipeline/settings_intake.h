/* The section "catalog.intake", and the intake that it describes. */
#pragma once
#include "catalog/intake/topic.h"
#include "pipeline/catalog_site.h"

typedef struct gs_intake_settings {
    gs_push_topic_options topic;
    gs_retry_policy retry;
    int64_t quicklook_cache_bytes;
    bool in_server;
} gs_intake_settings;

/* `section` is the catalog's, whose Kafka has been read. */
void gs_read_intake_settings(gs_node *section, gs_settings *settings, gs_catalog_settings *catalog);

/* Borrows the site and `stop`. Close it whatever the result. */
gs_status gs_catalog_intake_open(const gs_catalog_site *site, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err);
void gs_catalog_intake_close(gs_catalog_intake *intake);
