/* The section "fields": what the input's columns mean. */
#include "ingest/mapping/roles.h"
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

/* An item is a marker for all columns, or a map from columns to their own markers. */
static void read_missing(gs_node *list, gs_mapping_options *mapping)
{
    for (size_t i = 0; i < gs_node_item_count(list); i++) {
        gs_node *item = gs_node_item(list, i);
        if (!gs_node_is_map(item)) {
            *gs_list_add(&mapping->missing) = gs_node_text(item, "");
            continue;
        }
        for (size_t j = 0; j < gs_node_entry_count(item); j++) {
            gs_node *entry = gs_node_entry(item, j);
            gs_field_rule *rule = rule_for(mapping, gs_node_key(entry));
            if (rule->missing.count > 0)
                gs_node_complain(entry, "this column has its markers already");
            rule->missing = gs_node_texts(entry);
        }
    }
}

static const gs_time_range *read_time_range(gs_node *section, gs_settings *settings)
{
    gs_time_range *range = gs_settings_array(settings, 1, sizeof *range);
    *range = GS_DEFAULT_TIME_RANGE;
    gs_node *from = gs_node_get(section, "from");
    const char *text = gs_node_text(from, NULL);
    if (text && (!gs_timestamp_parse(gs_bytes_of(text), &range->from_us) ||
                 range->from_us < GS_EARLIEST_TIME_US || range->from_us > GS_LATEST_TIME_US))
        gs_node_complain(from, "expected a date such as 1981-01-01, in the years 1900 to 2199");
    range->ahead_us =
        1000 * gs_node_duration_ms(gs_node_get(section, "ahead"), range->ahead_us / 1000);
    return range;
}

static gs_time_options read_times(gs_node *fields, gs_settings *settings)
{
    gs_time_options times = {.formats = gs_node_texts(gs_node_get(fields, "time_format"))};
    times.zone = gs_node_text(gs_node_get(fields, "time_zone"), NULL);
    times.date = gs_node_text(gs_node_get(fields, "date"), NULL);
    times.range = read_time_range(gs_node_get(fields, "time_range"), settings);
    return times;
}

/* A topic's fields may not be known yet, but a rule's own column shows that it has that one. */
static gs_status check_rules_by_name(const gs_mapping_options *mapping, gs_error *err)
{
    gs_schema named = {0};
    for (size_t i = 0; i < mapping->rules.count; i++)
        if (mapping->time || strcasecmp(mapping->rules.items[i].column, "date") != 0)
            gs_batch_add(&named, mapping->rules.items[i].column, GS_STRING);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < mapping->rules.count; i++)
        status = gs_roles_check_rule(mapping, &named.columns, &mapping->rules.items[i], err);
    gs_batch_free(&named);
    return status;
}

void gs_read_field_settings(gs_node *root, gs_settings *out)
{
    gs_node *fields = gs_node_get(root, "fields");
    gs_mapping_options *mapping = &out->mapping;
    mapping->time = gs_node_text(gs_node_get(fields, "time"), NULL);
    mapping->longitude = gs_node_text(gs_node_get(fields, "longitude"), NULL);
    mapping->latitude = gs_node_text(gs_node_get(fields, "latitude"), NULL);
    mapping->position = gs_node_text(gs_node_get(fields, "position"), NULL);
    mapping->keeps_zero_position = gs_node_bool(gs_node_get(fields, "keep_zero_position"), false);
    mapping->height = gs_node_text(gs_node_get(fields, "height"), NULL);
    mapping->cell = gs_node_texts(gs_node_get(fields, "cell"));
    mapping->times = read_times(fields, out);
    mapping->constant_time = gs_node_text(gs_node_get(fields, "constant_time"), NULL);
    mapping->scale = gs_node_number(gs_node_get(fields, "scale"), 1e-18, 1e18, 0);
    read_missing(gs_node_get(fields, "missing"), mapping);
    gs_config_keep(out->config, mapping->missing.items);

    gs_node *types = gs_node_get(fields, "types"), *ranges = gs_node_get(fields, "valid");
    for (size_t i = 0; i < gs_node_entry_count(types); i++)
        read_type(gs_node_entry(types, i), rule_for(mapping, gs_node_key(gs_node_entry(types, i))));
    for (size_t i = 0; i < gs_node_entry_count(ranges); i++)
        read_range(gs_node_entry(ranges, i),
                   rule_for(mapping, gs_node_key(gs_node_entry(ranges, i))));
    gs_config_keep(out->config, mapping->rules.items);

    gs_error err;
    gs_mapping *trial = NULL;
    if (fields && (gs_mapping_new(mapping, &trial, &err) != GS_OK ||
                   (out->source.topics.count > 0 && check_rules_by_name(mapping, &err) != GS_OK)))
        gs_node_blame(fields, &err);
    gs_mapping_free(trial);
}
