/* The section "catalog". */
#pragma once
#include "catalog/formats/convert.h"
#include "pipeline/config/settings.h"

typedef struct gs_catalog_settings {
    const char *location, *index_path;
    gs_fs_options fs;
    gs_fs *opened_fs;       /* for those who only borrow one */
    gs_kafka_options kafka; /* its brokers are NULL without Kafka */
    const char *matches_topic;
    const char *backup_location;
    int64_t backup_interval_ms, check_interval_ms; /* 0 for never */
    gs_conversion *conversion;
    const struct gs_intake_settings *intake;
} gs_catalog_settings;
