#include "pipeline/config/intake.h"

#include "pipeline/config/sections.h"

enum {
    FIRST_WAIT_MS = 30 * 1000,
    LONGEST_WAIT_MS = 3600 * 1000,
    ATTEMPTS = 12,
    QUICKLOOK_CACHE_BYTES = 1 << 30,
};

void gs_read_intake_settings(gs_node *section, gs_settings *settings, gs_catalog_settings *catalog)
{
    gs_node *node = gs_node_get(section, "intake");
    gs_node *topic = gs_node_get(node, "topic"), *retry = gs_node_get(node, "retry");
    gs_intake_settings *intake = gs_settings_array(settings, 1, sizeof *intake);
    catalog->intake = intake;
    intake->in_server = gs_node_bool(gs_node_get(node, "in_server"), true);
    intake->quicklook_cache_bytes = gs_node_size_bytes(gs_node_get(node, "quicklook_cache"), 0,
                                                       INT64_MAX, QUICKLOOK_CACHE_BYTES);
    intake->retry = (gs_retry_policy){
        gs_node_duration_ms(gs_node_get(retry, "first_wait"), FIRST_WAIT_MS),
        gs_node_duration_ms(gs_node_get(retry, "longest_wait"), LONGEST_WAIT_MS),
        gs_node_integer(gs_node_get(retry, "attempts"), 1, 1000, ATTEMPTS),
    };

    const char *name = gs_node_text(topic, NULL);
    char *group = gs_config_keep(settings->config, gs_format("geosluice-%s", name ? name : ""));
    intake->topic = (gs_intake_topic_options){catalog->kafka, name,
                                              gs_node_text(gs_node_get(node, "group"), group)};
    if (topic && !catalog->kafka.brokers)
        gs_node_complain(topic,
                         "needs brokers; add \"kafka: {brokers: HOST:PORT}\" to the catalog");
}
