/* A config file, understood. docs/reference/config.md leads to every key. */
#pragma once
#include "core/config.h"
#include "enrich/enricher.h"
#include "ingest/decoder.h"
#include "io/kafka/kafka.h"
#include "sink/feed/options.h"
#include "table/data_file.h"
#include "table/metastore/metastore.h"

#define GS_START_LATEST INT64_MAX

/* Where a table begins a topic that is new to it. Zeroed, at the earliest offset. */
typedef struct {
    bool by_time;
    int64_t value; /* an offset, or milliseconds since 1970 */
} gs_kafka_start_point;

typedef struct {
    gs_strings topics; /* empty if the source is files */
    gs_kafka_options kafka;
    const char *group; /* NULL for one named after the table */
    gs_kafka_start_point start;
    gs_decoder_options decoder;

    gs_strings files; /* the patterns' matches, once gs_settings_check_inputs has found them */
    const char *file_format;
} gs_source_settings;

typedef struct {
    const char *location;
    gs_table_name name;
    gs_fs_options fs;
    gs_table_layout layout;
    gs_strings sorted_by;
    int64_t commit_interval_ms;
    size_t batch_bytes;
} gs_table_settings;

typedef struct {
    const char *topic; /* NULL if there is none */
    gs_kafka_options kafka;
} gs_topic_settings;

typedef struct {
    gs_config *config; /* owns all that the rest points to */
    char *path;        /* of its file, as given */
    gs_source_settings source;
    gs_mapping_options mapping;
    gs_enrich_options enrich;
    gs_topic_settings metadata;
    gs_table_settings table;
    gs_feed_options feed;
    const char *store;
    size_t threads;

    /* Each is defined in pipeline/settings_NAME.h. */
    const struct gs_balance_settings *balance;
    const struct gs_upkeep_settings *upkeep;
    const struct gs_rollups_settings *rollups;
    const struct gs_privacy_settings *privacy;
    const struct gs_catalog_settings *catalog;
    const struct gs_server_settings *server;
} gs_settings;

/* Checks the config by itself, touching no file that it names. Logs every problem but the last,
 * which is the failure's message. */
gs_status gs_settings_load(const char *path, gs_settings **out, gs_error *err);
/* The same, but a config that has problems gets those of its files listed with them. */
gs_status gs_settings_load_to_run(const char *path, gs_settings **out, gs_error *err);
void gs_settings_free(gs_settings *settings);

/* Such a config has no source, and its table has no location. */
bool gs_settings_are_for_catalog_alone(const gs_settings *settings);

/* Finds the input files and checks the schema file against the fields. With `thorough`, also opens
 * every layer, cell list and input file to check its columns. Contacts no server, but HDFS for
 * inputs that lie there. */
gs_status gs_settings_check_inputs(gs_settings *settings, bool thorough, gs_error *err);

/* If `status` is GS_BAD_CONFIG, puts the line of the setting at fault before the message. */
gs_status gs_settings_blame(const gs_settings *settings, gs_status status, gs_error *err);
