/* The sections that name Kafka topics and input files: source, metadata and feed. */
#include "core/text.h"
#include "core/timestamp.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "io/fs/find.h"
#include "io/transcoder.h"
#include "pipeline/config/catalog.h"
#include "pipeline/config/intake.h"
#include "pipeline/config/sections.h"
#include "pipeline/exchange/mode.h"

#include <strings.h>

static const char *const feed_formats[] = {
    [GS_MESSAGES_AVRO] = "avro", [GS_MESSAGES_JSON] = "json", NULL};

static gs_kafka_options read_kafka(gs_node *section, gs_node *brokers, gs_settings *settings)
{
    gs_strings hosts = gs_node_texts(brokers);
    gs_buffer joined = {0};
    for (size_t i = 0; i < hosts.count; i++)
        gs_buffer_printf(&joined, "%s%s", i ? "," : "", hosts.items[i]);
    gs_kafka_options kafka = {.brokers = gs_config_keep(settings->config, gs_buffer_text(&joined))};
    if (brokers && joined.size == 0)
        gs_node_complain(brokers, "expected HOST:PORT");

    gs_node *properties = gs_node_get(section, "properties");
    for (size_t i = 0; i < gs_node_entry_count(properties); i++) {
        gs_error err;
        gs_node *entry = gs_node_entry(properties, i);
        gs_kafka_property property = {gs_node_key(entry), gs_node_text(entry, "")};
        /* "probe" asks librdkafka to look for the system's authorities. */
        if (gs_text_ends_in(property.name, ".location") && *property.value &&
            strcmp(property.value, "probe") != 0)
            property.value = gs_node_path(entry);
        if (gs_kafka_check_property(property, &err) != GS_OK)
            gs_node_complain(entry, "%s", err.message);
        *gs_list_add(&kafka.properties) = property;
    }
    gs_config_keep(settings->config, kafka.properties.items);
    return kafka;
}

static char *read_topic_name(gs_node *node)
{
    char *name = gs_node_text(node, NULL);
    if (name && (!*name || name[strspn(name, GS_TOPIC_CHARACTERS)]))
        gs_node_complain(node, "a topic's name has only letters, digits, \".\", \"_\" and \"-\"%s",
                         strpbrk(name, "*+?[")
                             ? "; a pattern is a regular expression that begins with \"^\""
                             : "");
    return name;
}

static char *read_topic_or_pattern(gs_node *node)
{
    gs_error err;
    char *text = gs_node_text(node, "");
    if (!gs_topic_is_pattern(text))
        return read_topic_name(node);
    if (gs_topic_pattern_check(text, &err) != GS_OK)
        gs_node_complain(node, "%s", err.message);
    return text;
}

static gs_kafka_start_point read_start(gs_node *node)
{
    if (gs_node_is_map(node))
        return (gs_kafka_start_point){.group = gs_node_text(gs_node_require(node, "group"), NULL)};
    const char *text = gs_node_text(node, "earliest");
    int64_t time_us;
    if (strcasecmp(text, "earliest") == 0)
        return (gs_kafka_start_point){0};
    if (strcasecmp(text, "latest") == 0)
        return (gs_kafka_start_point){.value = GS_START_LATEST};
    if (!text[strspn(text, "0123456789")])
        return (gs_kafka_start_point){.value = gs_node_integer(node, 0, INT64_C(1) << 53, 0)};
    if (gs_timestamp_parse(gs_bytes_of(text), &time_us))
        return (gs_kafka_start_point){.by_time = true, .value = GS_MAX(time_us / 1000, 0)};
    gs_node_complain(node, "expected earliest, latest, an offset, a time such as "
                           "2025-07-18T00:00:00Z, or {group: NAME}");
    return (gs_kafka_start_point){0};
}

static gs_decoder_options read_decoder(gs_node *section)
{
    gs_node *format = gs_node_get(section, "format"), *schema = gs_node_get(section, "schema"),
            *registry = gs_node_get(section, "registry"),
            *message = gs_node_get(section, "message");
    gs_decoder_options decoder = {
        .schema_path = gs_node_path(schema),
        .message = gs_node_text(message, NULL),
        .registry_url = gs_node_text(registry, NULL),
    };
    decoder.format = format ? (gs_message_format)gs_node_choice(format, gs_message_format_names)
                            : gs_decoder_implied_format(&decoder);
    if (decoder.format == GS_MESSAGES_JSON && schema)
        gs_node_complain(schema, "JSON messages take no schema; declare types under fields.types");
    else if (message && (decoder.format != GS_MESSAGES_PROTOBUF || !schema))
        gs_node_complain(message, "it chooses among the messages of a Protobuf \"schema\" file; "
                                  "with a registry, each record names its own");
    else if (decoder.format != GS_MESSAGES_JSON && !schema == !registry)
        gs_node_complain(schema ? schema : format,
                         "%s needs either \"schema\", a file, or \"registry\", a URL",
                         decoder.format == GS_MESSAGES_AVRO ? "Avro" : "Protobuf");
    return decoder;
}

static void read_kafka_source(gs_node *section, gs_node *kafka, gs_settings *out)
{
    gs_source_options *source = &out->source;
    source->kafka = read_kafka(kafka, gs_node_require(kafka, "brokers"), out);
    gs_node *topics = gs_node_require(kafka, "topics");
    for (size_t i = 0; i < gs_node_item_count(topics); i++) {
        char *name = read_topic_or_pattern(gs_node_item(topics, i));
        if (name && !gs_strings_contain(&source->topics, name))
            *gs_list_add(&source->topics) = name;
    }
    gs_config_keep(out->config, source->topics.items);
    if (topics && gs_node_item_count(topics) == 0)
        gs_node_complain(topics, "name at least one topic");
    source->group = gs_node_text(gs_node_get(kafka, "group"), NULL);
    source->start = read_start(gs_node_get(kafka, "start"));
    source->decoder = read_decoder(section);
    if (out->mapping.envelope == GS_ENVELOPE_CONNECT && source->decoder.format != GS_MESSAGES_JSON)
        gs_node_complain(gs_node_get(section, "envelope"), GS_CONNECT_IS_FOR_JSON);
}

gs_file_options gs_read_file_settings(gs_node *section)
{
    gs_node *sheet = gs_node_get(section, "sheet"), *sublayer = gs_node_get(section, "sublayer"),
            *encoding = gs_node_get(section, "encoding");
    gs_file_options file = {.sublayer = gs_node_text(sheet ? sheet : sublayer, NULL),
                            .encoding = gs_node_text(encoding, NULL),
                            .crs = gs_node_text(gs_node_get(section, "crs"), NULL)};
    gs_error err;
    if (sheet && sublayer)
        gs_node_complain(sheet, "is another name for \"sublayer\"; give only one of them");
    if (file.encoding && gs_encoding_check(file.encoding, &err) != GS_OK)
        gs_node_complain(encoding, "%s", err.message);
    return file;
}

void gs_read_source_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "source");
    gs_node *kafka = gs_node_get(section, "kafka"), *files = gs_node_get(section, "files");
    gs_node *iceberg = gs_node_get(section, "iceberg");
    if (section && !!kafka + !!files + !!iceberg != 1)
        gs_node_complain(section, "needs either \"kafka\" or \"files\", or else \"iceberg\"");
    out->mapping.envelope =
        (gs_envelope)gs_node_choice(gs_node_get(section, "envelope"), gs_envelope_names);
    if (kafka) {
        read_kafka_source(section, kafka, out);
    } else if (!iceberg) {
        out->source.file = gs_read_file_settings(section);
        out->source.file.format = gs_node_text(gs_node_get(section, "format"), NULL);
    }
}

static gs_table_address read_iceberg(gs_node *node, const gs_fs_options *fs, gs_config *config)
{
    gs_node *section = gs_node_is_map(node) ? node : NULL;
    gs_table_address address = {
        gs_read_location(section ? gs_node_get(section, "location") : node, fs),
        gs_read_name_in_metastore(section, fs->user, config),
    };
    if (section && !address.location == !gs_node_get(section, "name"))
        gs_node_complain(section, "needs either \"location\", or \"name\" and \"metastore\"");
    return address;
}

/* What `source` does not say about reaching its files is taken from `table`. */
void gs_read_input_cluster(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "source");
    if (gs_node_get(section, "kafka"))
        return;
    gs_source_options *source = &out->source;
    const gs_table_settings *table = &out->table;
    gs_node *iceberg = gs_node_get(section, "iceberg");
    bool is_map = gs_node_is_map(iceberg), is_named = is_map && gs_node_get(iceberg, "name");
    gs_strings patterns = gs_node_texts(is_map    ? gs_node_get(iceberg, "location")
                                        : iceberg ? iceberg
                                                  : gs_node_get(section, "files"));
    for (size_t i = 0; i < patterns.count && !source->cluster; i++)
        if (gs_fs_is_remote(patterns.items[i]))
            source->cluster = gs_config_keep(out->config, gs_fs_cluster_of(patterns.items[i]));
    source->folder = gs_config_folder(out->config);

    gs_node *s3 = gs_node_get(section, "s3");
    source->fs = (gs_fs_options){.webhdfs = gs_node_texts(gs_node_get(section, "webhdfs")),
                                 .user = gs_node_text(gs_node_get(section, "user"), table->fs.user),
                                 .s3 = s3 ? gs_read_s3(s3) : table->fs.s3};
    char *tables = gs_fs_cluster_of(table->location ? table->location : "");
    bool shares_cluster =
        source->cluster ? !*tables || strcmp(source->cluster, tables) == 0 : is_named;
    if (shares_cluster && source->fs.webhdfs.count == 0)
        source->fs.webhdfs = table->fs.webhdfs;
    free(tables);
    source->iceberg = read_iceberg(iceberg, &source->fs, out->config);
}

gs_kafka_options gs_read_side_kafka(gs_node *section, gs_settings *settings)
{
    if (gs_node_get(section, "brokers") || !settings->source.kafka.brokers)
        return read_kafka(section, gs_node_require(section, "brokers"), settings);
    return settings->source.kafka;
}

static gs_topic_settings read_side_topic(gs_node *section, gs_settings *settings)
{
    gs_node *name = gs_node_require(section, "topic");
    gs_topic_settings side = {read_topic_name(name), gs_read_side_kafka(section, settings)};
    if (!gs_node_get(section, "brokers") && side.topic &&
        gs_strings_contain(&settings->source.topics, side.topic))
        gs_node_complain(name, "must not be one of the source's topics");
    return side;
}

void gs_keep_patterns_from_own_topics(gs_settings *out)
{
    const gs_catalog_settings *catalog = out->catalog;
    const char *const topics[] = {
        "^__", /* Kafka's own */
        "_schemas",
        GS_EXCHANGE_TOPIC_PATTERN,
        out->metadata.topic,
        out->feed.topic,
        catalog ? catalog->matches_topic : NULL,
        catalog ? catalog->intake->topic.name : NULL,
    };
    for (size_t i = 0; i < GS_COUNT(topics); i++)
        if (topics[i])
            gs_strings_add(&out->source.never_matched, topics[i]);
}

static gs_strings read_feed_columns(gs_node *list)
{
    gs_strings names = gs_node_texts(list);
    if (list && names.count == 0)
        gs_node_complain(list, "name at least one column, or leave this out for all");
    for (size_t i = 0; i < names.count; i++)
        if (gs_strings_contain_any_case(&(gs_strings){.items = names.items, .count = i},
                                        names.items[i]))
            gs_node_complain(list, "\"%s\" is named twice", names.items[i]);
    return names;
}

void gs_read_topic_settings(gs_node *root, gs_settings *out)
{
    out->metadata = read_side_topic(gs_node_get(root, "metadata"), out);

    gs_node *feed = gs_node_get(root, "feed"), *format = gs_node_get(feed, "format");
    gs_topic_settings to = read_side_topic(feed, out);
    out->feed = (gs_feed_options){
        .topic = to.topic,
        .kafka = to.kafka,
        .format =
            format ? (gs_message_format)gs_node_choice(format, feed_formats) : GS_MESSAGES_JSON,
        .key = gs_node_text(gs_node_get(feed, "key"), NULL),
        .columns = read_feed_columns(gs_node_get(feed, "columns")),
        .registry_url =
            gs_node_text(gs_node_get(feed, "registry"), out->source.decoder.registry_url),
        .table_location = out->table.location,
        .table_fs = &out->table.fs,
    };
    out->feed.where =
        gs_read_where(gs_node_get(feed, "where"), "feed", &out->feed.where_reads, out);
}
