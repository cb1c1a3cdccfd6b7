#include "core/parallel.h"
#include "pipeline/config/sections.h"

enum {
    MAX_THREADS = 1024
};

static gs_status load(const char *path, bool to_run, gs_settings **out, gs_error *err)
{
    gs_settings *settings = gs_alloc(1, sizeof *settings);
    gs_status status = gs_config_load(path, &settings->config, err);
    if (status == GS_OK) {
        settings->path = gs_strdup(path);
        settings->is_to_run = to_run;
        gs_node *root = gs_config_root(settings->config);
        settings->is_for_catalog_alone = gs_node_get(root, "catalog") &&
                                         !gs_node_get(root, "source") &&
                                         !gs_node_get(root, "table");
        gs_read_security_settings(root);
        gs_read_source_settings(root, settings);
        gs_read_field_settings(root, settings);
        gs_read_transform_settings(root, settings);
        gs_read_enrich_settings(root, settings);
        gs_read_table_settings(root, settings);
        gs_read_topic_settings(root, settings);
        gs_read_input_cluster(root, settings);
        settings->store = gs_node_path(gs_node_get(root, "store"));
        settings->threads = (size_t)gs_node_integer(gs_node_get(root, "threads"), 1, MAX_THREADS,
                                                    (int64_t)gs_processor_count());
        gs_read_balance_settings(root, settings);
        gs_read_upkeep_settings(root, settings);
        gs_read_rollups_settings(root, settings);
        gs_read_privacy_settings(root, settings);
        gs_read_catalog_settings(root, settings);
        gs_read_views_settings(root, settings);
        gs_read_server_settings(root, settings);
        gs_keep_patterns_from_own_topics(settings);
        gs_check_sql_settings(root, settings);
        status = to_run && !gs_node_is_sound(root)
                     ? gs_settings_check_inputs(settings, GS_CHECK_WHOLE, err)
                     : gs_config_check(settings->config, err);
    }
    if (status == GS_OK && !to_run)
        status = gs_settings_find_table(settings, err);
    return gs_hand_over(status, settings, gs_settings_free, out);
}

gs_status gs_settings_load(const char *path, gs_settings **out, gs_error *err)
{
    return load(path, false, out, err);
}

gs_status gs_settings_load_to_run(const char *path, gs_settings **out, gs_error *err)
{
    return load(path, true, out, err);
}

void gs_settings_free(gs_settings *settings)
{
    if (!settings)
        return;
    gs_strings_free(&settings->source.files);
    gs_strings_free(&settings->source.never_matched);
    gs_strings_free(&settings->mapping.reserved);
    gs_strings_free(&settings->table.sorted_by);
    gs_config_free(settings->config);
    free(settings->path);
    free(settings);
}

/* A name with a dot may be that of a column, or lead into one. */
static void declare_field(gs_strings *columns, const char *name)
{
    gs_strings_add(columns, name);
    if (strchr(name, '.'))
        *gs_list_add(columns) = gs_strndup(name, strcspn(name, "."));
}

gs_strings gs_settings_declared_columns(const gs_settings *settings)
{
    gs_strings columns = {0};
    for (size_t i = 0; i < settings->table.sorted_by.count; i++)
        gs_strings_add(&columns, settings->table.sorted_by.items[i]);
    for (size_t i = 0; i < settings->rollups.count; i++) {
        const gs_rollup_options *rollup = &settings->rollups.items[i];
        for (size_t key = 0; key < rollup->by.count; key++)
            declare_field(&columns, rollup->by.items[key]);
        for (size_t read = 0; read < rollup->where_reads.count; read++)
            gs_strings_add(&columns, rollup->where_reads.items[read]);
        for (size_t kpi = 0; kpi < rollup->kpi_count; kpi++)
            declare_field(&columns, rollup->kpis[kpi].column);
    }
    const gs_feed_options *feed = &settings->feed;
    if (feed->key)
        gs_strings_add(&columns, feed->key);
    for (size_t i = 0; i < feed->columns.count; i++)
        gs_strings_add(&columns, feed->columns.items[i]);
    for (size_t i = 0; i < feed->where_reads.count; i++)
        gs_strings_add(&columns, feed->where_reads.items[i]);
    return columns;
}

gs_status gs_settings_blame(const gs_settings *settings, gs_status status, gs_error *err)
{
    if (status != GS_BAD_CONFIG)
        return status;
    gs_node_blame(gs_config_root(settings->config), err);
    return gs_config_check(settings->config, err);
}
