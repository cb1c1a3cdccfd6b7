/* The section "catalog". */
#pragma once
#include "catalog/catalog.h"
#include "catalog/formats/convert.h"
#include "pipeline/config/settings.h"

typedef struct gs_catalog_settings {
    const char *location, *index_path;
    const gs_catalog_opensearch *opensearch; /* NULL for SQLite, at `index_path` */
    gs_fs_options fs;
    gs_fs *opened_fs;       /* for those who only borrow one */
    gs_kafka_options kafka; /* its brokers are NULL without Kafka */
    const char *matches_topic;
    const char *backup_location;
    int64_t backup_interval_ms, check_interval_ms; /* 0 for never */
    gs_conversion *conversion;
    const struct gs_intake_settings *intake;
} gs_catalog_settings;

/* A URL, a list of them, or a map. NULL gives NULL. */
const gs_catalog_opensearch *gs_read_opensearch_settings(gs_node *node, gs_settings *settings);
