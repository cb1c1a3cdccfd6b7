/* The section "catalog.intake". */
#pragma once
#include "catalog/intake/topic.h"
#include "pipeline/config/catalog.h"

typedef struct gs_intake_settings {
    gs_intake_topic_options topic;
    gs_retry_policy retry;
    int64_t quicklook_cache_bytes;
    bool in_server;
} gs_intake_settings;

/* `section` is the catalog's, whose Kafka has been read. */
void gs_read_intake_settings(gs_node *section, gs_settings *settings, gs_catalog_settings *catalog);
