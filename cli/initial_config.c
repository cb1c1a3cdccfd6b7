#include "cli/initial_config.h"

#include "cli/initial_rollups.h"
#include "cli/quoting.h"
#include "core/number.h"
#include "core/text.h"

#include <ctype.h>

/* A line with `value` after `key`, or nothing if `value` is NULL. */
static void append_line(gs_buffer *out, const char *key, const char *value)
{
    if (!value)
        return;
    gs_buffer_printf(out, "%s ", key);
    gs_append_quoted(out, value);
    gs_buffer_printf(out, "\n");
}

/* The same for any number of values. */
static void append_list(gs_buffer *out, const char *key, const gs_strings *values)
{
    if (values->count < 2) {
        append_line(out, key, values->count ? values->items[0] : NULL);
        return;
    }
    gs_buffer_printf(out, "%s\n", key);
    for (size_t i = 0; i < values->count; i++)
        append_line(out, "    -", values->items[i]);
}

static void append_path(gs_buffer *out, const gs_initial_config *config, const char *key,
                        const char *path)
{
    char *absolute = path && !config->keeps_paths ? realpath(path, NULL) : NULL;
    append_line(out, key, absolute ? absolute : path);
    free(absolute);
}

static bool is_secret(const char *property)
{
    static const char *const endings[] = {"password", "passphrase", "secret", "key.pem", ".config"};
    return gs_text_any(property, gs_text_ends_in, endings, GS_COUNT(endings));
}

static void append_property(gs_buffer *out, const gs_initial_config *config,
                            gs_kafka_property property)
{
    gs_buffer_printf(out, "      ");
    gs_append_quoted(out, property.name);
    if (is_secret(property.name)) {
        gs_buffer_printf(out, ": \"${KAFKA_");
        for (const char *c = property.name; *c; c++)
            gs_buffer_printf(out, "%c", isalnum((uint8_t)*c) ? toupper(*c) : '_');
        gs_buffer_printf(out, "}\"    # a secret: set this variable\n");
    } else if (gs_text_ends_in(property.name, ".location")) {
        append_path(out, config, ":", property.value);
    } else {
        append_line(out, ":", property.value);
    }
}

/* As append_line, but `variable` stands in for a URL that may hold a login. */
static void append_url(gs_buffer *out, const char *key, const char *url, const char *variable)
{
    if (url && strpbrk(url, "@?"))
        gs_buffer_printf(out, "%s \"${%s}\"    # a secret: set this variable\n", key, variable);
    else
        append_line(out, key, url);
}

static void append_webhdfs(gs_buffer *out, const gs_strings *urls)
{
    if (urls->count > 0)
        gs_buffer_printf(out, "  webhdfs:\n");
    for (size_t i = 0; i < urls->count; i++) {
        char *variable = gs_format("WEBHDFS_URL_%zu", i + 1);
        append_url(out, "    -", urls->items[i], variable);
        free(variable);
    }
}

static void append_source(gs_buffer *out, const gs_initial_config *config)
{
    const gs_source_options *source = &config->source;
    gs_buffer_printf(out, "source:\n");
    if (config->fields.envelope != GS_ENVELOPE_NONE)
        gs_buffer_printf(out, "  envelope: %s\n", gs_envelope_names[config->fields.envelope]);
    if (source->topics.count == 0) {
        gs_buffer_printf(out,
                         "  files:    # folders and patterns too; a rerun reads what is new\n");
        for (size_t i = 0; i < source->files.count; i++)
            append_path(out, config, "    -", source->files.items[i]);
        append_line(out, "  sheet:", source->file.sublayer);
        append_line(out, "  encoding:", source->file.encoding);
        append_line(out, "  crs:", source->file.crs);
        append_webhdfs(out, &source->fs.webhdfs);
        return;
    }
    gs_buffer_printf(out, "  kafka:\n");
    append_line(out, "    brokers:", source->kafka.brokers);
    append_line(out, "    topics:", source->topics.items[0]);
    gs_buffer_printf(out, source->kafka.properties.count
                              ? "    properties:\n"
                              : "    # properties: {security.protocol: ssl}\n");
    for (size_t i = 0; i < source->kafka.properties.count; i++)
        append_property(out, config, source->kafka.properties.items[i]);
    gs_buffer_printf(out, "  format: %s\n", gs_message_format_names[source->decoder.format]);
    append_path(out, config, "  schema:", source->decoder.schema_path);
    append_line(out, "  message:", source->decoder.message);
    append_url(out, "  registry:", source->decoder.registry_url, "REGISTRY_URL");
}

static void append_as_comment(gs_buffer *out, const char *lines)
{
    gs_buffer_printf(out, "\n");
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        gs_buffer_printf(out, "# %.*s\n", (int)(end - lines), lines);
}

static void append_fields(gs_buffer *out, const gs_initial_config *config)
{
    const gs_mapping_options *fields = &config->fields;
    gs_buffer_printf(out,
                     "fields:    # time, longitude and latitude are found by their usual names\n");
    append_line(out, "  time:", fields->time);
    append_list(out, "  time_format:", &fields->times.formats);
    append_line(out, "  time_format:", config->time_unit);
    append_line(out, "  date:", fields->times.date);
    append_line(out, "  longitude:", fields->longitude);
    append_line(out, "  latitude:", fields->latitude);
    append_line(out, "  position:", fields->position);
    if (fields->scale != 0) {
        gs_buffer_printf(out, "  scale: ");
        gs_number_append_double(out, fields->scale);
        gs_buffer_printf(out, "\n");
    }
    gs_buffer_printf(out, "  # The zone of times that name none.\n");
    append_line(out, "  time_zone:", fields->times.zone ? fields->times.zone : "UTC");
    append_list(out, "  cell:", &fields->cell);
    if (fields->cell.count == 0)
        gs_buffer_printf(out, "  # cell: COLUMN\n");
    gs_buffer_printf(out, "  # valid: {RSRP: [-156, -31]}    # a value outside becomes null\n");
}

static void append_layers(gs_buffer *out, const gs_initial_config *config)
{
    gs_buffer_printf(out, "\n# Each layer of polygons gives a column NAME_id.\n%s",
                     config->layers.count
                         ? "layers:\n"
                         : "# layers:\n#   district: {file: districts.geojson, id: code}\n");
    for (size_t i = 0; i < config->layers.count; i++) {
        const gs_layer_options *layer = &config->layers.items[i];
        gs_buffer_printf(out, "  ");
        gs_append_quoted(out, layer->name);
        gs_buffer_printf(out, ":\n");
        append_path(out, config, "    file:", layer->path);
        append_line(out, "    id:", layer->id_field);
        append_line(out, "    name:", layer->name_field);
        append_line(out, "    sublayer:", layer->sublayer);
        append_line(out, "    encoding:", layer->encoding);
        append_line(out, "    crs:", layer->crs);
    }
}

void gs_initial_config_write(const gs_initial_config *config, gs_buffer *out)
{
    gs_buffer_printf(out,
                     "# Paths are relative to this file. config.md in the manual has every key.\n");
    if (config->keytab)
        gs_buffer_printf(out, "security:\n");
    append_path(out, config, "  keytab:", config->keytab);
    append_line(out, "  principal:", config->principal);
    append_source(out, config);
    append_as_comment(out, config->description);
    append_fields(out, config);
    append_layers(out, config);
    if (config->cells.path)
        gs_buffer_printf(out, "\ncells:\n");
    append_path(out, config, "  file:", config->cells.path);
    append_list(
        out, "  key:", &(gs_strings){(char **)config->cells.key, .count = config->cells.key_count});
    append_line(out, "  azimuth:", config->cells.azimuth);
    append_line(out, "  sublayer:", config->cells.sublayer);
    append_line(out, "  encoding:", config->cells.encoding);
    append_line(out, "  crs:", config->cells.crs);
    gs_buffer_printf(out, "\ntable:\n"
                          "  location: warehouse/events    # or hdfs://..., with webhdfs: [URL]\n"
                          "  commit_interval: 5s\n");
    gs_initial_rollups_write(config, out);
}
