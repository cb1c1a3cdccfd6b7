#include "core/buffer.h"
#include "core/config_tree.h"
#include "core/log.h"
#include "core/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

typedef struct {
    const char *suffix;
    double worth;
} unit;

gs_node *gs_config_root(gs_config *config)
{
    return config->root;
}

const char *gs_config_folder(const gs_config *config)
{
    return config->folder;
}

void gs_config_on_free(gs_config *config, void (*release)(void *thing), void *thing)
{
    *gs_list_add(&config->kept) = (gs_config_resource){release, thing};
}

void *gs_config_keep(gs_config *config, void *memory)
{
    gs_config_on_free(config, free, memory);
    return memory;
}

static void append_keys(gs_buffer *out, const gs_node *node)
{
    if (node->parent)
        append_keys(out, node->parent);
    if (node->key)
        gs_buffer_printf(out, "%s%s", out->size ? "." : "", node->key);
}

static void add_problem(const gs_node *place, size_t line, const char *problem)
{
    gs_config *config = place->config;
    gs_buffer text = {0};
    append_keys(&text, place);
    gs_buffer_printf(&text, "%s%s", text.size ? ": " : "", problem);

    /* Kept in order of line. */
    gs_config_problem *slot = gs_list_add(&config->problems);
    for (; slot > config->problems.items && slot[-1].line > line; slot--)
        slot[0] = slot[-1];
    *slot = (gs_config_problem){place, line, gs_config_keep(config, gs_buffer_text(&text))};
}

void gs_node_complain(gs_node *node, const char *format, ...)
{
    /* A value's first problem is the cause of its others. */
    if (node->is_faulty && node->kind != GS_NODE_MAP)
        return;
    node->is_faulty = true;
    gs_error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    add_problem(node, node->line, problem.message);
}

const char *gs_node_allow_unset_variable(gs_node *node)
{
    if (!node || !node->unset_variable)
        return NULL;
    gs_config *config = node->config;
    size_t kept = 0;
    for (size_t i = 0; i < config->problems.count; i++)
        if (config->problems.items[i].node != node)
            config->problems.items[kept++] = config->problems.items[i];
    config->problems.count = kept;
    node->is_faulty = false;
    return node->unset_variable;
}

/* Looks for a value that is quoted in `message` before `*earliest`. */
static gs_node *find_mentioned(gs_node *node, const char *message, bool as_path,
                               const char **earliest)
{
    gs_node *found = NULL;
    if (node->kind == GS_NODE_TEXT) {
        char *mention = as_path ? gs_format("/%s:", node->text + (*node->text == '/'))
                                : gs_format("\"%s\"", node->text);
        const char *place = strstr(message, mention);
        free(mention);
        if (place && place < *earliest) {
            *earliest = place;
            found = node;
        }
    }
    for (size_t i = 0; i < node->children.count; i++) {
        gs_node *inner = find_mentioned(node->children.items[i], message, as_path, earliest);
        found = inner ? inner : found;
    }
    return found;
}

void gs_node_blame(gs_node *section, const gs_error *err)
{
    const char *earliest = strchr(err->message, '\0');
    gs_node *culprit = find_mentioned(section, err->message, false, &earliest);
    if (!culprit)
        culprit = find_mentioned(section, err->message, true, &earliest);
    gs_node_complain(culprit ? culprit : section, "%s", err->message);
}

static void report_unknown_key(const gs_node *entry)
{
    const gs_node *map = entry->parent;
    const char *nearest = gs_text_nearest(entry->key, map->asked_keys.items, map->asked_keys.count);
    gs_buffer text = {0};
    gs_buffer_printf(&text, "unknown key \"%s\"; ", entry->key);
    if (nearest)
        gs_buffer_printf(&text, "did you mean \"%s\"?", nearest);
    for (size_t i = 0; i < map->asked_keys.count && !nearest; i++)
        gs_buffer_printf(&text, "%s%s", i ? ", " : "the keys here are ", map->asked_keys.items[i]);
    add_problem(map, entry->line, gs_buffer_text(&text));
    gs_buffer_free(&text);
}

static bool is_unknown_key(const gs_node *node)
{
    return node->key && !node->was_read && !node->is_faulty && node->parent->asked_keys.count > 0;
}

bool gs_node_is_sound(const gs_node *node)
{
    bool is_sound = !node || !(node->is_faulty || is_unknown_key(node));
    for (size_t i = 0; node && i < node->children.count; i++)
        is_sound &= gs_node_is_sound(node->children.items[i]);
    return is_sound;
}

gs_status gs_config_check(gs_config *config, gs_error *err)
{
    for (size_t i = 0; i < config->nodes.count; i++)
        if (is_unknown_key(config->nodes.items[i]))
            report_unknown_key(config->nodes.items[i]);
    size_t count = config->problems.count;
    for (size_t i = 0; i < count; i++) {
        const gs_config_problem *problem = &config->problems.items[i];
        gs_error_set(err, "%s:%zu: %s", config->path, problem->line, problem->text);
        if (i + 1 < count)
            gs_log(GS_LOG_ERROR, "%s", err->message);
    }
    return count ? GS_BAD_CONFIG : GS_OK;
}

bool gs_node_is_map(const gs_node *node)
{
    return node && node->kind == GS_NODE_MAP;
}

size_t gs_node_entry_count(gs_node *map)
{
    if (map && map->kind != GS_NODE_MAP)
        gs_node_complain(map, "expected keys with values, such as {key: value}");
    return gs_node_is_map(map) ? map->children.count : 0;
}

gs_node *gs_node_entry(gs_node *map, size_t index)
{
    map->children.items[index]->was_read = true;
    return map->children.items[index];
}

char *gs_node_key(const gs_node *entry)
{
    return entry->key;
}

gs_node *gs_node_get(gs_node *map, const char *key)
{
    size_t count = gs_node_entry_count(map), asked = 0;
    if (count == 0)
        return NULL;
    while (asked < map->asked_keys.count && strcmp(map->asked_keys.items[asked], key) != 0)
        asked++;
    if (asked == map->asked_keys.count)
        *gs_list_add(&map->asked_keys) = key;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(map->children.items[i]->key, key) == 0) {
            gs_node *entry = gs_node_entry(map, i);
            return entry->kind == GS_NODE_EMPTY ? NULL : entry;
        }
    }
    return NULL;
}

bool gs_node_has_key(const gs_node *map, const char *key)
{
    for (size_t i = 0; gs_node_is_map(map) && i < map->children.count; i++)
        if (strcmp(map->children.items[i]->key, key) == 0)
            return true;
    return false;
}

gs_node *gs_node_require(gs_node *map, const char *key)
{
    gs_node *entry = gs_node_get(map, key);
    if (!entry && gs_node_is_map(map))
        gs_node_complain(map, "\"%s\" is missing", key);
    return entry;
}

size_t gs_node_item_count(const gs_node *list)
{
    return list && list->kind == GS_NODE_LIST ? list->children.count : list != NULL;
}

gs_node *gs_node_item(gs_node *list, size_t index)
{
    return list->kind == GS_NODE_LIST ? list->children.items[index] : list;
}

char *gs_node_text(gs_node *node, const char *fallback)
{
    if (node && node->kind != GS_NODE_TEXT)
        gs_node_complain(node, "expected a single value");
    return node && !node->is_faulty ? node->text : (char *)fallback;
}

gs_strings gs_node_texts(gs_node *list)
{
    gs_strings texts = {0};
    for (size_t i = 0; i < gs_node_item_count(list); i++) {
        char *text = gs_node_text(gs_node_item(list, i), NULL);
        if (text)
            *gs_list_add(&texts) = text;
    }
    if (list)
        gs_config_keep(list->config, texts.items);
    return texts;
}

char *gs_node_path(gs_node *node)
{
    char *path = gs_node_text(node, NULL);
    if (!path || *path == '/')
        return path;
    while (gs_text_starts_with(path, "./"))
        path += 2;
    return gs_config_keep(node->config, gs_format("%s/%s", node->config->folder, path));
}

int gs_node_choice(gs_node *node, const char *const *choices)
{
    const char *text = gs_node_text(node, NULL);
    if (!text)
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0)
            return i;

    gs_buffer list = {0};
    for (int i = 0; choices[i]; i++)
        gs_buffer_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    gs_node_complain(node, "expected %s, not \"%s\"", gs_buffer_text(&list), text);
    gs_buffer_free(&list);
    return 0;
}

bool gs_node_bool(gs_node *node, bool fallback)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    return node ? gs_node_choice(node, words) % 2 : fallback;
}

/* A number times the worth of the unit that follows it, or NaN. */
static double parse_quantity(const char *text, const unit *units)
{
    char *suffix;
    double number = strtod(text, &suffix);
    for (; suffix > text && units->suffix; units++)
        if (strcasecmp(units->suffix, suffix + strspn(suffix, " ")) == 0)
            return number * units->worth;
    return NAN;
}

static double read_quantity(gs_node *node, const unit *units)
{
    return parse_quantity(gs_node_text(node, ""), units);
}

static const unit no_unit[] = {{"", 1}, {0}};

double gs_node_number(gs_node *node, double lowest, double highest, double fallback)
{
    double number = read_quantity(node, no_unit);
    if (number >= lowest && number <= highest)
        return number;
    if (node && isinf(lowest))
        gs_node_complain(node, "expected a number");
    else if (node)
        gs_node_complain(node, "expected a number from %g to %g", lowest, highest);
    return fallback;
}

int64_t gs_node_integer(gs_node *node, int64_t lowest, int64_t highest, int64_t fallback)
{
    double number = read_quantity(node, no_unit);
    if (number >= (double)lowest && number <= (double)highest && number == floor(number))
        return (int64_t)number;
    if (node)
        gs_node_complain(node, "expected a whole number from %" PRId64 " to %" PRId64, lowest,
                         highest);
    return fallback;
}

bool gs_duration_parse(const char *text, int64_t *out_ms)
{
    static const unit units[] = {{"ms", 1},     {"s", 1e3},    {"", 1e3},      {"m", 60e3},
                                 {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {0}};
    const double century_ms = 36525 * 86400e3;
    double duration_ms = parse_quantity(text, units);
    if (!(duration_ms >= 0 && duration_ms <= century_ms))
        return false;
    *out_ms = llround(duration_ms);
    return true;
}

int64_t gs_node_duration_ms(gs_node *node, int64_t fallback_ms)
{
    int64_t duration_ms;
    if (gs_duration_parse(gs_node_text(node, ""), &duration_ms))
        return duration_ms;
    if (node)
        gs_node_complain(node, "expected a duration such as 500ms, 5s, 10m, 2h or 30d");
    return fallback_ms;
}

bool gs_size_parse(const char *text, int64_t *out_bytes)
{
    static const unit units[] = {{"", 1},         {"kB", 0x1p10},  {"MB", 0x1p20},  {"GB", 0x1p30},
                                 {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {0}};
    double size = parse_quantity(text, units);
    if (!(size >= 0 && size <= 0x1p62))
        return false;
    *out_bytes = llround(size);
    return true;
}

int64_t gs_node_size_bytes(gs_node *node, int64_t lowest, int64_t highest, int64_t fallback)
{
    int64_t size;
    if (gs_size_parse(gs_node_text(node, ""), &size) && size >= lowest && size <= highest)
        return size;
    if (node)
        gs_node_complain(node, "expected a size such as 64MB, from %" PRId64 "kB to %" PRId64 "MB",
                         lowest >> 10, highest >> 20);
    return fallback;
}
