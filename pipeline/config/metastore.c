/* The keys "name" and "metastore" of a section that names a table. */
#include "pipeline/config/sections.h"
#include "table/location.h"
#include "table/versions.h"

#include <ctype.h>

static const char *read_own(gs_node *section, const char *key, bool applies, const char *kind)
{
    gs_node *node = gs_node_get(section, key);
    if (node && !applies)
        gs_node_complain(node, "%s is for %s alone", key, kind);
    return gs_node_text(node, NULL);
}

static gs_metastore_options read_options(gs_node *node, const char *user)
{
    gs_node *section = gs_node_is_map(node) ? node : NULL;
    gs_metastore_options options = {
        .uris = gs_node_texts(section ? gs_node_require(section, "uri") : node),
        .user = user,
    };
    static const char hive[] = "a Hive Metastore", rest[] = "a REST catalog";
    bool is_hive = gs_metastore_is_hive(&options);
    options.principal = read_own(section, "principal", is_hive, hive);
    options.warehouse = read_own(section, "warehouse", !is_hive, rest);
    options.token = read_own(section, "token", !is_hive, rest);
    options.credential = read_own(section, "credential", !is_hive, rest);
    options.scope = read_own(section, "scope", !is_hive, rest);
    options.token_url = read_own(section, "token_url", !is_hive, rest);
    if (options.token && options.credential)
        gs_node_complain(section, "give a token or a credential, not both");
    return options;
}

static const char *read_name(gs_node *node, bool is_hive)
{
    char *name = gs_node_text(node, NULL);
    if (name && !gs_is_table_name(name, is_hive))
        gs_node_complain(node, "expected DATABASE.TABLE, in letters, digits and _");
    for (char *at = name; is_hive && at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

static void close_metastore(void *metastore)
{
    gs_metastore_close(metastore);
}

gs_table_name gs_read_name_in_metastore(gs_node *section, const char *user, gs_config *config)
{
    gs_node *node = gs_node_get(section, "metastore"), *name = gs_node_get(section, "name");
    if (!node) {
        if (name)
            gs_node_complain(name, "a name needs \"metastore\", the server that keeps it");
        return (gs_table_name){0};
    }
    gs_metastore_options options = read_options(node, user);
    const char *text = read_name(gs_node_require(section, "name"), gs_metastore_is_hive(&options));

    gs_error err;
    gs_metastore *metastore = NULL;
    if (gs_node_is_sound(node) && gs_metastore_open(&options, &metastore, &err) != GS_OK)
        gs_node_complain(node, "%s", err.message);
    gs_config_on_free(config, close_metastore, metastore);
    return (gs_table_name){metastore, .text = text};
}

void gs_read_table_name(gs_node *section, gs_settings *out)
{
    gs_table_settings *table = &out->table;
    table->name = gs_read_name_in_metastore(section, table->fs.user, out->config);
    gs_error err;
    bool is_named = gs_node_get(section, "metastore") || gs_node_get(section, "name");
    if (!is_named && table->location && gs_location_check_unnamed(table->location, &err) != GS_OK)
        gs_node_complain(gs_node_get(section, "location"), "%s", err.message);
    table->name.placement = table->has_own_location ? GS_PLACED_EXACTLY : GS_PLACED_BY_METASTORE;
    if (table->name.metastore)
        table->fs.s3_vendor = gs_config_keep(out->config, gs_metastore_vendor(&table->name));

    /* A column may not share the partition field's name, and REST has no way to rename that. */
    if (table->name.metastore && table->name.metastore->rest)
        *gs_list_add(&out->mapping.reserved) =
            gs_format(GS_EVENT_TIME "_%s", gs_partitioning_name(table->layout.partitioning));
}
