/* The section "privacy". */
#include "pipeline/config/sections.h"

#include <strings.h>

enum {
    SHORTEST_KEY = 16
};

static bool is_same(const char *name, const char *other)
{
    return other && strcasecmp(name, other) == 0;
}

/* A field that is mapped, or an input with such a name, is stored under another. */
static bool is_spoken_for(const char *name, const gs_mapping_options *mapping)
{
    const char *const names[] = {
        mapping->time, mapping->longitude, mapping->latitude, mapping->position,   mapping->height,
        GS_EVENT_TIME, GS_LONGITUDE,       GS_LATITUDE,       GS_CELL_ID,          GS_HEIGHT,
        GS_SOURCE,     GS_GEOID,           GS_SOURCE_OFFSET,  GS_SOURCE_PARTITION,
    };
    bool found = false;
    for (size_t i = 0; i < GS_COUNT(names); i++)
        found |= is_same(name, names[i]);
    for (size_t i = 0; i < mapping->cell.count; i++)
        found |= is_same(name, mapping->cell.items[i]);
    for (size_t i = 0; i < mapping->reserved.count; i++)
        found |= is_same(name, mapping->reserved.items[i]);
    return found;
}

static void read_fields(gs_node *list, const gs_mapping_options *mapping, gs_strings *fields)
{
    for (size_t i = 0; i < gs_node_item_count(list); i++) {
        gs_node *item = gs_node_item(list, i);
        char *name = gs_node_text(item, "");
        if (is_spoken_for(name, mapping))
            gs_node_complain(item, "\"%s\" is a time, a place or an origin, and cannot be hashed",
                             name);
        for (size_t j = 0; j < fields->count; j++)
            if (is_same(name, fields->items[j]))
                gs_node_complain(item, "\"%s\" is named twice", name);
        for (size_t j = 0; j < mapping->rules.count; j++)
            if (is_same(name, mapping->rules.items[j].column) &&
                mapping->rules.items[j].type.kind != GS_NULL &&
                mapping->rules.items[j].type.kind != GS_STRING)
                gs_node_complain(item, "a hash is a string; take \"%s\" out of fields.types", name);
        *gs_list_add(fields) = name;
    }
}

/* Docker Compose passes on a variable that is not set as an empty one. */
static void read_key(gs_node *node, gs_privacy_options *privacy)
{
    privacy->unset_variable = gs_node_allow_unset_variable(node);
    const char *key = privacy->unset_variable ? "" : gs_node_text(node, "");
    privacy->key = *key ? key : NULL;
    if (*key && strlen(key) < SHORTEST_KEY)
        gs_node_complain(node, "expected %d characters or more, as from \"openssl rand -hex 32\"",
                         SHORTEST_KEY);
}

void gs_read_privacy_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "privacy");
    if (!section)
        return;
    gs_privacy_options *privacy = gs_settings_array(out, 1, sizeof *privacy);
    read_fields(gs_node_get(section, "hash"), &out->mapping, &privacy->fields);
    privacy->needed_count = privacy->fields.count;
    read_fields(gs_node_get(section, "hash_if_present"), &out->mapping, &privacy->fields);
    gs_config_keep(out->config, privacy->fields.items);

    read_key(gs_node_get(section, "key"), privacy);
    if (privacy->fields.count == 0)
        gs_node_complain(section, "name the fields that identify a subscriber in \"hash\"");
    out->privacy = privacy;
}
