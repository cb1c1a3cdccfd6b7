/* The section "fields": what the input's columns mean. */
#include "pipeline/config/sections.h"

#include <math.h>
#include <strings.h>

static gs_field_rule *rule_for(gs_mapping_options *mapping, char *column)
{
    for (size_t i = 0; i < mapping->rules.count; i++)
        if (strcasecmp(mapping->rules.items[i].column, column) == 0)
            return &mapping->rules.items[i];
    gs_field_rule *rule = gs_list_add(&mapping->rules);
    *rule = (gs_field_rule){.column = column, .lowest = -INFINITY, .highest = INFINITY};
    return rule;
}

static void read_type(gs_node *entry, gs_field_rule *rule)
{
    if (!gs_type_parse(gs_node_text(entry, "string"), &rule->type))
        gs_node_complain(entry, "expected string, long, int, double, float, boolean, date, time, "
                                "timestamp, timestamptz, uuid or \"decimal(9, 2)\"");
}

static void read_range(gs_node *entry, gs_field_rule *rule)
{
    if (gs_node_item_count(entry) == 2) {
        rule->lowest = gs_node_number(gs_node_item(entry, 0), -INFINITY, INFINITY, -INFINITY);
        rule->highest = gs_node_number(gs_node_item(entry, 1), -INFINITY, INFINITY, INFINITY);
    }
    if (gs_node_item_count(entry) != 2 || rule->lowest > rule->highest)
        gs_node_complain(entry, "expected [lowest, highest]");
}

void gs_read_field_settings(gs_node *root, gs_settings *out)
{
    gs_node *fields = gs_node_get(root, "fields");
    gs_mapping_options *mapping = &out->mapping;
    mapping->time = gs_node_text(gs_node_get(fields, "time"), NULL);
    mapping->longitude = gs_node_text(gs_node_get(fields, "longitude"), NULL);
    mapping->latitude = gs_node_text(gs_node_get(fields, "latitude"), NULL);
    mapping->height = gs_node_text(gs_node_get(fields, "height"), NULL);
    mapping->cell = gs_node_texts(gs_node_get(fields, "cell"));
    mapping->time_format = gs_node_text(gs_node_get(fields, "time_format"), NULL);
    mapping->time_zone = gs_node_text(gs_node_get(fields, "time_zone"), NULL);
    mapping->constant_time = gs_node_text(gs_node_get(fields, "constant_time"), NULL);
    mapping->scale = gs_node_number(gs_node_get(fields, "scale"), 1e-18, 1e18, 0);
    mapping->missing = gs_node_texts(gs_node_get(fields, "missing"));

    gs_node *types = gs_node_get(fields, "types"), *ranges = gs_node_get(fields, "valid");
    for (size_t i = 0; i < gs_node_entry_count(types); i++)
        read_type(gs_node_entry(types, i), rule_for(mapping, gs_node_key(gs_node_entry(types, i))));
    for (size_t i = 0; i < gs_node_entry_count(ranges); i++)
        read_range(gs_node_entry(ranges, i),
                   rule_for(mapping, gs_node_key(gs_node_entry(ranges, i))));
    gs_config_keep(out->config, mapping->rules.items);

    gs_error err;
    gs_mapping *trial = NULL;
    if (fields && gs_mapping_new(mapping, &trial, &err) != GS_OK)
        gs_node_blame(fields, &err);
    gs_mapping_free(trial);
}
