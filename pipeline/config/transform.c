/* The section "transform", and the `where` of other sections. */
#include "ingest/transform/transform.h"
#include "ingest/transform/filter.h"
#include "pipeline/config/sections.h"

/* Notes a problem at `node` unless the options can work. */
static bool try_options(gs_node *node, const gs_transform_options *options)
{
    gs_error err;
    gs_transform *trial;
    bool works = gs_transform_new(options, NULL, &trial, &err) == GS_OK;
    /* The config itself names the setting, with which the message begins. */
    const char *expression = works ? NULL : strstr(err.message, " (");
    if (!works && node)
        gs_node_complain(node, "%s", expression ? expression + 1 : err.message);
    gs_transform_free(trial);
    return works;
}

/* Each trial starts a DuckDB, so the expressions are tried one by one only to find the lines. */
static void check_expressions(gs_node *section, const gs_transform_options *options)
{
    if (try_options(NULL, options))
        return;
    for (size_t i = 0; i < options->set.count && options->set.count <= GS_MAX_ASSIGNMENTS; i++)
        try_options(gs_node_entry(gs_node_get(section, "set"), i),
                    &(gs_transform_options){.set = {&options->set.items[i], 1, 1},
                                            .has_kafka = options->has_kafka});
    try_options(gs_node_get(section, "where"),
                &(gs_transform_options){.where = options->where, .has_kafka = options->has_kafka});
    if (gs_node_is_sound(section))
        try_options(section, options);
}

void gs_read_transform_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "transform"), *set = gs_node_get(section, "set"),
            *keep = gs_node_get(section, "keep");
    gs_transform_options *transform = &out->mapping.transform;
    for (size_t i = 0; i < gs_node_entry_count(set); i++) {
        gs_node *entry = gs_node_entry(set, i);
        *gs_list_add(&transform->set) =
            (gs_assignment){gs_node_key(entry), gs_node_text(entry, "NULL")};
    }
    gs_config_keep(out->config, transform->set.items);
    transform->where = gs_node_text(gs_node_get(section, "where"), NULL);
    transform->drop = gs_node_texts(gs_node_get(section, "drop"));
    transform->keep = gs_node_texts(keep);
    transform->has_kafka = gs_node_get(gs_node_get(root, "source"), "kafka");

    if (keep && transform->drop.count > 0)
        gs_node_complain(keep, "give drop or keep, not both");
    else if (keep && transform->keep.count == 0)
        gs_node_complain(keep, "name the fields to keep, with the time and the position");
    check_expressions(section, transform);
}

const char *gs_read_where(gs_node *node, const char *section, gs_strings *reads,
                          gs_settings *settings)
{
    const char *where = gs_node_text(node, NULL);
    gs_filter *filter = NULL;
    gs_error err;
    if (where && gs_filter_open(section, where, NULL, &filter, &err) != GS_OK)
        gs_node_complain(node, "%s",
                         strchr(err.message, '(') ? strchr(err.message, '(') : err.message);
    if (!filter)
        return where;
    const gs_strings *names = gs_filter_reads(filter);
    reads->items = gs_settings_array(settings, names->count, sizeof(char *));
    for (size_t i = 0; i < names->count; i++)
        reads->items[reads->count++] = gs_config_keep(settings->config, gs_strdup(names->items[i]));
    gs_filter_close(filter);
    return where;
}
