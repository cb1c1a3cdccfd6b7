/* A config file, read into the modules' options. docs/reference/config.md lists every key. */
#pragma once
#include "core/config.h"
#include "enrich/enricher.h"
#include "enrich/partition/balancer.h"
#include "ingest/source/source_reader.h"
#include "query/options.h"
#include "sink/feed/options.h"
#include "sink/rollup/options.h"
#include "sink/upkeep/upkeep.h"
#include "table/data_file.h"
#include "table/metastore/metastore.h"

typedef struct {
    const char *location;  /* empty while it is left to a metastore that has no such table */
    bool has_own_location; /* the config gives it */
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
    bool is_enabled;
    const char *topic_prefix;
    int64_t keep_ms; /* how long rows stay in the exchange, once the table has them */
} gs_exchange_settings;

typedef struct {
    gs_config *config;         /* owns all that the rest points to */
    char *path;                /* of its file, as given */
    bool is_for_catalog_alone; /* it has no source, and its table no location */
    bool is_to_run;            /* and not only to read its table */
    gs_source_options source;  /* has `files` once gs_settings_check_inputs has found them */
    gs_mapping_options mapping;
    const gs_privacy_options *privacy; /* NULL if no id is hashed */
    gs_enrich_options enrich;
    gs_topic_settings metadata;
    gs_balancer_options balance;
    gs_exchange_settings exchange;
    gs_table_settings table;
    gs_feed_options feed;
    gs_rollups_options rollups;
    const gs_view_options *views;
    size_t view_count;
    gs_upkeep_options upkeep;
    const char *store;
    size_t threads;

    /* Each is defined in the header of its name in this folder. */
    const struct gs_catalog_settings *catalog;
    const struct gs_server_settings *server;
} gs_settings;

/* Checks the config by itself, touching no file that it names. Logs every problem but the last,
 * which is the failure's message. Then does gs_settings_find_table. */
gs_status gs_settings_load(const char *path, gs_settings **out, gs_error *err);
/* The same, but a config that has problems gets those of its files listed with them, and no
 * metastore is asked. */
gs_status gs_settings_load_to_run(const char *path, gs_settings **out, gs_error *err);
void gs_settings_free(gs_settings *settings);

/* Asks the metastore for the table's location, unless that is known. It is no failure if there is
 * no such table. These two change `settings`, so they come before any thread. */
gs_status gs_settings_find_table(gs_settings *settings, gs_error *err);
void gs_settings_place_table(gs_settings *settings, const char *location);

typedef enum {
    GS_CHECK_NAMES,  /* opens no file */
    GS_CHECK_STARTS, /* checks the columns of every layer, cell list and input file */
    GS_CHECK_WHOLE,  /* and reads input files of text to their ends */
} gs_check_depth;

/* Finds the input files, and checks what the config says of them. Contacts no server, but HDFS for
 * inputs that lie there. */
gs_status gs_settings_check_inputs(gs_settings *settings, gs_check_depth depth, gs_error *err);

static inline gs_source_reader_options gs_settings_source_reader(const gs_settings *settings)
{
    return (gs_source_reader_options){&settings->source, &settings->mapping, settings->privacy};
}

/* The columns that the config relies on, for gs_sink_options. The caller frees the list. */
gs_strings gs_settings_declared_columns(const gs_settings *settings);

/* If `status` is GS_BAD_CONFIG, puts the line of the setting at fault before the message. */
gs_status gs_settings_blame(const gs_settings *settings, gs_status status, gs_error *err);
