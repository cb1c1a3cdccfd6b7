/* The keys "name" and "metastore" of the section "table". */
#include "pipeline/config/sections.h"
#include "table/location.h"

#include <ctype.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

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

/* A REST catalog's databases may nest. */
static bool is_name(const char *name, bool is_hive)
{
    size_t dots = 0;
    for (size_t size; (size = strspn(name, is_hive ? WORD : WORD "-")) > 0; dots++) {
        if (name[size] != '.')
            return name[size] == '\0' && dots >= 1 && (dots == 1 || !is_hive);
        name += size + 1;
    }
    return false;
}

static const char *read_name(gs_node *node, bool is_hive)
{
    char *name = gs_node_text(node, NULL);
    if (name && !is_name(name, is_hive))
        gs_node_complain(node, "expected DATABASE.TABLE, in letters, digits and _");
    for (char *at = name; is_hive && at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}

static void close_metastore(void *metastore)
{
    gs_metastore_close(metastore);
}

void gs_read_table_name(gs_node *section, gs_settings *out)
{
    gs_table_settings *table = &out->table;
    gs_node *node = gs_node_get(section, "metastore"), *name = gs_node_get(section, "name");
    gs_error err;
    if (!node) {
        if (name)
            gs_node_complain(name, "a name needs \"metastore\", the server that keeps it");
        else if (table->location && gs_location_check_unnamed(table->location, &err) != GS_OK)
            gs_node_complain(gs_node_get(section, "location"), "%s", err.message);
        return;
    }
    gs_metastore_options options = read_options(node, table->fs.user);
    bool is_hive = gs_metastore_is_hive(&options);
    table->name.text = read_name(gs_node_require(section, "name"), is_hive);

    gs_metastore *metastore = NULL;
    if (gs_node_is_sound(node) && gs_metastore_open(&options, &metastore, &err) != GS_OK)
        gs_node_complain(node, "%s", err.message);
    gs_config_on_free(out->config, close_metastore, metastore);
    table->name.metastore = metastore;

    /* A column may not share the partition field's name, and REST has no way to rename that. */
    if (!is_hive)
        *gs_list_add(&out->mapping.reserved) =
            gs_format(GS_EVENT_TIME "_%s", gs_partitioning_name(table->layout.partitioning));
}
