#include "core/buffer.h"
#include "core/config_tree.h"
#include "core/text.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <yaml.h>

/* Aliases let a small file describe an enormous tree, or an endless one. */
enum {
    MAX_NODES = 100000,
    MAX_DEPTH = 16
};

static char *expand_variables(gs_node *node, const char *text)
{
    gs_buffer out = {0};
    while (*text) {
        const char *end = gs_text_starts_with(text, "${") ? strchr(text, '}') : NULL;
        if (!end) {
            text += gs_text_starts_with(text, "$${");
            gs_buffer_append(&out, text++, 1);
            continue;
        }
        char *name = gs_strndup(text + 2, (size_t)(end - text - 2));
        const char *value = getenv(name);
        if (value) {
            gs_buffer_printf(&out, "%s", value);
        } else if (!node->is_faulty) {
            node->unset_variable = gs_config_keep(node->config, gs_strdup(name));
            gs_node_complain(node, "the environment variable %s is not set", name);
        }
        free(name);
        text = end + 1;
    }
    return gs_config_keep(node->config, gs_buffer_text(&out));
}

static gs_node *add_node(gs_config *config, gs_node *parent, size_t line)
{
    gs_node *node = gs_new(gs_node, .config = config, .parent = parent, .line = line);
    *gs_list_add(&config->nodes) = node;
    if (parent)
        *gs_list_add(&parent->children) = node;
    return node;
}

static void fill_scalar(gs_node *node, const yaml_node_t *source)
{
    const char *text = (const char *)source->data.scalar.value;
    bool is_null = source->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (!*text || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
    /* In a list, such as that of the markers for a missing value, "null" is a word. */
    node->kind = is_null && node->key ? GS_NODE_EMPTY : GS_NODE_TEXT;
    node->text = expand_variables(node, text);
}

static gs_node *add_entry(gs_node *map, const yaml_node_t *key)
{
    gs_node *entry = add_node(map->config, map, key->start_mark.line + 1);
    const char *name = key->type == YAML_SCALAR_NODE ? (const char *)key->data.scalar.value : "?";
    entry->key = gs_config_keep(map->config, gs_strdup(name));
    for (size_t i = 0; i + 1 < map->children.count && !entry->is_faulty; i++)
        if (strcmp(map->children.items[i]->key, name) == 0)
            gs_node_complain(entry, "already set on line %zu", map->children.items[i]->line);
    return entry;
}

static bool fill_node(gs_node *node, yaml_document_t *document, const yaml_node_t *source,
                      int depth)
{
    bool fits = depth <= MAX_DEPTH && node->config->nodes.count <= MAX_NODES;
    if (source->type == YAML_SCALAR_NODE) {
        fill_scalar(node, source);
    } else if (source->type == YAML_SEQUENCE_NODE) {
        node->kind = GS_NODE_LIST;
        for (yaml_node_item_t *id = source->data.sequence.items.start;
             fits && id < source->data.sequence.items.top; id++) {
            const yaml_node_t *item = yaml_document_get_node(document, *id);
            fits = fill_node(add_node(node->config, node, item->start_mark.line + 1), document,
                             item, depth + 1);
        }
    } else {
        node->kind = GS_NODE_MAP;
        for (yaml_node_pair_t *pair = source->data.mapping.pairs.start;
             fits && pair < source->data.mapping.pairs.top; pair++)
            fits = fill_node(add_entry(node, yaml_document_get_node(document, pair->key)), document,
                             yaml_document_get_node(document, pair->value), depth + 1);
    }
    return fits;
}

static gs_status parse_file(gs_config *config, FILE *file, gs_error *err)
{
    yaml_parser_t parser;
    yaml_document_t document;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_file(&parser, file);
    gs_status status = GS_OK;
    if (yaml_parser_load(&parser, &document)) {
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        config->root = add_node(config, NULL, 1);
        if (!root || root->type != YAML_MAPPING_NODE)
            status =
                gs_fail(err, GS_BAD_CONFIG,
                        "%s:1: expected settings such as \"source:\" and \"table:\"", config->path);
        else if (!fill_node(config->root, &document, root, 0))
            status =
                gs_fail(err, GS_BAD_CONFIG, "%s: more than %d values, or nested more than %d deep",
                        config->path, MAX_NODES, MAX_DEPTH);
        yaml_document_delete(&document);
    } else {
        bool in_braces = parser.context && strstr(parser.context, "flow");
        status = gs_fail(
            err, GS_BAD_CONFIG, "%s:%zu: not valid YAML: %s%s", config->path,
            parser.problem_mark.line + 1, parser.problem,
            in_braces
                ? "; between brackets or braces, put quotes around a value such as \"${NAME}\""
                : "");
    }
    yaml_parser_delete(&parser);
    return status;
}

gs_status gs_config_load(const char *path, gs_config **out, gs_error *err)
{
    *out = NULL;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return gs_fail(err, GS_BAD_CONFIG, "cannot read %s: %s", path, strerror(errno));
    gs_config *config = gs_alloc(1, sizeof *config);
    config->path = gs_config_keep(config, gs_strdup(path));
    config->folder =
        gs_config_keep(config, realpath(dirname(gs_config_keep(config, gs_strdup(path))), NULL));
    gs_status status = config->folder
                           ? parse_file(config, file, err)
                           : gs_fail(err, GS_BAD_CONFIG, "cannot find the folder of %s: %s", path,
                                     strerror(errno));
    fclose(file);
    return gs_hand_over(status, config, gs_config_free, out);
}

void gs_config_free(gs_config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < config->nodes.count; i++) {
        free(config->nodes.items[i]->children.items);
        free(config->nodes.items[i]->asked_keys.items);
        free(config->nodes.items[i]);
    }
    for (size_t i = config->kept.count; i-- > 0;)
        config->kept.items[i].release(config->kept.items[i].thing);
    free(config->nodes.items);
    free(config->kept.items);
    free(config->problems.items);
    free(config);
}
