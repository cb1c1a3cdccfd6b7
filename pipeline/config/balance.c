/* The section "balance". */
#include "enrich/partition/plan.h"
#include "pipeline/config/sections.h"

enum {
    DEFAULT_PARTITIONS = 16,
    DEFAULT_INTERVAL_MS = 10 * 1000,
    DEFAULT_KEEP_MS = 10 * 60 * 1000,
    LONGEST_PREFIX = 150,
};

static const char *read_prefix(gs_node *node)
{
    const char *prefix = gs_node_text(node, "geosluice");
    if (prefix[strspn(prefix, GS_TOPIC_CHARACTERS)] || strlen(prefix) > LONGEST_PREFIX)
        gs_node_complain(node, "a topic's prefix is up to %d letters, digits, dots and dashes",
                         LONGEST_PREFIX);
    return prefix;
}

void gs_read_balance_settings(gs_node *root, gs_settings *out)
{
    static const char *const orders[] = {"position", "site", NULL};
    gs_node *section = gs_node_get(root, "balance"), *exchange = gs_node_get(section, "exchange");
    gs_balancer_options *balance = &out->balance;
    balance->partitions = (size_t)gs_node_integer(gs_node_get(section, "partitions"), 1,
                                                  GS_MAX_PARTITIONS, DEFAULT_PARTITIONS);
    balance->interval_ms =
        gs_node_duration_ms(gs_node_get(section, "interval"), DEFAULT_INTERVAL_MS);
    balance->by_site = gs_node_choice(gs_node_get(section, "by"), orders) == 1;
    if (balance->by_site && !out->enrich.cells)
        gs_node_complain(gs_node_get(section, "by"), "sites come from a cell list; add \"cells\"");
    out->exchange = (gs_exchange_settings){
        .is_enabled = gs_node_bool(exchange, false),
        .topic_prefix = read_prefix(gs_node_get(section, "topic_prefix")),
        .keep_ms = gs_node_duration_ms(gs_node_get(section, "keep"), DEFAULT_KEEP_MS),
    };
    if (out->exchange.is_enabled && out->source.topics.count == 0)
        gs_node_complain(exchange, "the exchange is for workers that share a Kafka source");
}
