/* The readers of a config's sections. Each notes its problems in the config. */
#pragma once
#include "pipeline/config/settings.h"

#define GS_TOPIC_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* This one changes the process's environment, so it comes first, and before any thread. */
void gs_read_security_settings(gs_node *root);

void gs_read_source_settings(gs_node *root, gs_settings *out);
void gs_read_field_settings(gs_node *root, gs_settings *out);
void gs_read_transform_settings(gs_node *root, gs_settings *out);
void gs_read_enrich_settings(gs_node *root, gs_settings *out);

/* Each of these needs those above it. */
void gs_read_table_settings(gs_node *root, gs_settings *out);
void gs_read_topic_settings(gs_node *root, gs_settings *out);

/* These need all of the above. */
void gs_read_input_cluster(gs_node *root, gs_settings *out);
void gs_read_balance_settings(gs_node *root, gs_settings *out);
void gs_read_upkeep_settings(gs_node *root, gs_settings *out);
void gs_read_rollups_settings(gs_node *root, gs_settings *out);
void gs_read_privacy_settings(gs_node *root, gs_settings *out);
void gs_read_catalog_settings(gs_node *root, gs_settings *out);
void gs_read_views_settings(gs_node *root, gs_settings *out);
void gs_read_server_settings(gs_node *root, gs_settings *out);

/* Last, once every topic of the config is known. */
void gs_keep_patterns_from_own_topics(gs_settings *out);

/* Checks the views and the tokens' tables against the other tables, if all else is sound. */
void gs_check_sql_settings(gs_node *root, const gs_settings *settings);

/* Complains unless the entry's key has the form of a rollup's or a view's name. */
void gs_check_table_name(gs_node *entry);

/* Puts the rollups' tables by the table of events, wherever that is now said to lie. */
void gs_place_rollups(gs_settings *settings);

/* Of the section "table", once the rest of that is read. */
void gs_read_table_name(gs_node *section, gs_settings *out);

/* The keys "name" and "metastore" of `section`; zeroed if it has neither. */
gs_table_name gs_read_name_in_metastore(gs_node *section, const char *user, gs_config *config);

/* "hour", which is the default, or "day". */

/* A bare number is seconds. As a retention it is refused: "30", meant as days, would empty a table.
 */
bool gs_lacks_unit(gs_node *duration);

/* A condition on the table's columns, or NULL. `reads` gets their names, which the config owns. */
const char *gs_read_where(gs_node *node, const char *section, gs_strings *reads,
                          gs_settings *settings);

/* An item of "grids". */
gs_grid_options gs_read_grid(gs_node *node, gs_config *config);

gs_s3_options gs_read_s3(gs_node *section);

/* A folder or a URI, checked against the ways in which it can be reached. */
const char *gs_read_location(gs_node *node, const gs_fs_options *options);

/* The source's cluster, unless `section` has "brokers". */
gs_kafka_options gs_read_side_kafka(gs_node *section, gs_settings *settings);

/* A zeroed array that the config owns. */
static inline void *gs_settings_array(gs_settings *settings, size_t count, size_t item_size)
{
    return gs_config_keep(settings->config, gs_alloc(count, item_size));
}

/* The keys "sheet" or "sublayer", "encoding" and "crs", of the source, a layer or the cells. */
gs_file_options gs_read_file_settings(gs_node *section);
