#include "cli/initial_config.h"

#include "core/number.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <ctype.h>

/* Safe in a value and in a comment. YAML also breaks lines at three characters beyond ASCII. */
static void append_quoted(gs_buffer *out, const char *text)
{
    static const char *const escapes[][2] = {
        {"\"", "\\\""},      {"\\", "\\\\"},    {"${", "$${"},
        {"\xC2\x85", "\\N"}, {"\u2028", "\\L"}, {"\u2029", "\\P"},
    };
    gs_buffer_printf(out, "\"");
    while (*text) {
        size_t i = 0;
        while (i < GS_COUNT(escapes) && !gs_text_starts_with(text, escapes[i][0]))
            i++;
        if (i < GS_COUNT(escapes)) {
            gs_buffer_printf(out, "%s", escapes[i][1]);
            text += strlen(escapes[i][0]);
        } else {
            uint8_t byte = (uint8_t)*text++;
            gs_buffer_printf(out, byte < ' ' || byte == 0x7F ? "\\x%02X" : "%c", byte);
        }
    }
    gs_buffer_printf(out, "\"");
}

/* A line with `value` after `key`, or nothing if `value` is NULL. */
static void append_line(gs_buffer *out, const char *key, const char *value)
{
    if (!value)
        return;
    gs_buffer_printf(out, "%s ", key);
    append_quoted(out, value);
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
    append_quoted(out, property.name);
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

/* Shows how the sample was understood, so that a wrong guess is seen before it is stored. */
static void describe_sample(gs_buffer *out, const gs_batch *events)
{
    const gs_column *times = gs_batch_find(events, GS_EVENT_TIME),
                    *longitudes = gs_batch_find(events, GS_LONGITUDE),
                    *latitudes = gs_batch_find(events, GS_LATITUDE);
    size_t row = 0;
    while (row + 1 < events->rows && gs_column_is_null(longitudes, row))
        row++;
    gs_buffer_printf(out, "\n# An event of the sample was read as %s",
                     gs_timestamp_format(gs_column_values(times, int64_t)[row]).text);
    if (!gs_column_is_null(longitudes, row))
        gs_buffer_printf(out, " at longitude %.10g, latitude %.10g",
                         gs_column_values(longitudes, double)[row],
                         gs_column_values(latitudes, double)[row]);
    gs_buffer_printf(out, ".\n# Its other fields:\n");
    const gs_column *end = events->columns.items + events->columns.count;
    for (const gs_column *field = gs_batch_find(events, GS_SOURCE_OFFSET) + 1; field < end;
         field++) {
        gs_buffer_printf(out, "#   %-12s",
                         field->type.kind == GS_NULL ? "empty" : gs_type_format(field->type).text);
        append_line(out, "", field->name);
    }
}

static void append_fields(gs_buffer *out, const gs_mapping_options *fields)
{
    gs_buffer_printf(out,
                     "fields:    # time, longitude and latitude are found by their usual names\n");
    append_line(out, "  time:", fields->time);
    append_list(out, "  time_format:", &fields->times.formats);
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
        append_quoted(out, layer->name);
        gs_buffer_printf(out, ":\n");
        append_path(out, config, "    file:", layer->path);
        append_line(out, "    id:", layer->id_field);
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
    describe_sample(out, config->sample);
    append_fields(out, &config->fields);
    append_layers(out, config);
    gs_buffer_printf(out, "\ntable:\n"
                          "  location: warehouse/events    # or hdfs://..., with webhdfs: [URL]\n"
                          "  commit_interval: 5s\n"
                          "\n# A rollup keeps maps quick however many events there are.\n"
                          "# rollups:\n"
                          "#   coverage: {every: day, grid: \"square:50\", kpis: [RSRP]}\n");
}
