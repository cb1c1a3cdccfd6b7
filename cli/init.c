#include "cli/command.h"
#include "cli/description.h"
#include "cli/field_options.h"
#include "cli/folders.h"
#include "cli/initial_rollups.h"
#include "cli/login_options.h"
#include "core/log.h"
#include "io/fs/output_file.h"

#include <unistd.h>

static gs_status read_source(const gs_arguments *arguments, gs_source_options *out, gs_error *err)
{
    *out = (gs_source_options){
        .fs.webhdfs = *gs_arguments_all(arguments, "webhdfs"),
        .files = arguments->operands,
        .file = gs_read_file_options(arguments),
        .topics = *gs_arguments_all(arguments, "topic"),
        .decoder = {.schema_path = gs_arguments_text(arguments, "schema"),
                    .message = gs_arguments_text(arguments, "message"),
                    .registry_url = gs_arguments_text(arguments, "registry")},
    };
    gs_status status = gs_read_kafka_login(arguments, &out->kafka, err);
    if (status != GS_OK)
        return status;
    const gs_decoder_options *decoder = &out->decoder;
    int schemas = !!decoder->schema_path + !!decoder->registry_url;
    out->decoder.format = gs_decoder_implied_format(decoder);
    if (decoder->message && !decoder->schema_path)
        return gs_fail(err, GS_BAD_USAGE, "--message needs --schema");
    bool is_topic = out->topics.count == 1 && out->kafka.brokers && schemas < 2 &&
                    !out->file.sublayer && !out->file.encoding && !out->file.crs;
    bool is_clean = out->topics.count == 0 && !out->kafka.brokers && schemas == 0;
    if (out->files.count > 0 ? is_clean : is_topic)
        return GS_OK;
    return gs_fail(err, GS_BAD_USAGE,
                   "name files, or --brokers and one --topic, with --schema or --registry for Avro "
                   "or Protobuf");
}

/* `names` owns the name field that is proposed. */
static gs_status read_layer(char *spec, gs_layer_options *layer, gs_strings *names, gs_error *err)
{
    gs_schema features = {0};
    gs_status status = gs_split_layer_option(spec, layer, err);
    if (status == GS_OK)
        status = gs_layer_file_check(layer, &features, err);
    const char *name = status == GS_OK ? gs_propose_name_field(layer, &features) : NULL;
    if (name) {
        gs_strings_add(names, name);
        layer->name_field = names->items[names->count - 1];
    }
    gs_batch_free(&features);
    return status;
}

static gs_enrich_options enrich_options_of(const gs_initial_config *config)
{
    return (gs_enrich_options){.layers = config->layers.items,
                               .layer_count = config->layers.count,
                               .cells = config->cells.path ? &config->cells : NULL};
}

static gs_status read_reference_data(const gs_arguments *arguments, gs_initial_config *config,
                                     gs_strings *names, gs_error *err)
{
    const gs_strings *specs = gs_arguments_all(arguments, "layer");
    gs_status status = gs_read_cell_options(arguments, &config->cells, err);
    if (status == GS_OK)
        status = gs_cell_file_check(&config->cells, err);
    for (size_t i = 0; status == GS_OK && i < specs->count; i++)
        status = read_layer(specs->items[i], gs_list_add(&config->layers), names, err);
    /* The cell list may be added to the config later. */
    config->fields.has_cell_sites = true;
    gs_enrich_options enrich = enrich_options_of(config);
    return status == GS_OK ? gs_enrich_names(&enrich, &config->fields.reserved, err) : status;
}

/* Describes the input in `out`, and gives the config what it learns from it. */
static gs_status study_input(gs_initial_config *config, gs_buffer *out, gs_error *err)
{
    gs_strings named = config->source.files;
    config->source.files = (gs_strings){0};
    config->fields.detects_envelope = true;
    gs_sample sample = {0};
    gs_enrich_options enrich = enrich_options_of(config);
    gs_status status = gs_expand_folders(&named, &config->source.files, err);
    if (status == GS_OK)
        status = gs_sample_take(&config->source, &config->fields, &sample, err);
    if (status == GS_OK) {
        gs_describe_events(out, &sample, &config->fields, NULL);
        gs_propose_kpis(sample.decoded.events.items, &config->kpis);
        status = gs_describe_reference_data(out, &enrich, err);
    }
    config->time_unit = sample.roles.time_unit;
    config->description = gs_buffer_text(out);
    gs_decoded_batch_free(&sample.decoded);
    gs_strings_free(&config->source.files);
    config->source.files = named;
    return status;
}

static gs_status write_config(const gs_initial_config *config, const char *path, gs_error *err)
{
    gs_buffer text = {0};
    gs_initial_config_write(config, &text);
    gs_status status = gs_output_file_write(path, &text, err);
    if (status == GS_OK && path)
        gs_log(GS_LOG_INFO, "wrote %s; look it over, and then: geosluice run %s", path, path);
    gs_buffer_free(&text);
    return status;
}

static gs_status init(const gs_arguments *arguments, gs_error *err)
{
    const char *path = gs_arguments_text(arguments, "output");
    if (path && access(path, F_OK) == 0)
        return gs_fail(err, GS_BAD_USAGE, "%s exists already; remove it, or choose another", path);
    gs_initial_config config = {.keytab = gs_arguments_text(arguments, "keytab"),
                                .principal = gs_arguments_text(arguments, "principal"),
                                .keeps_paths = path && !strchr(path, '/')};
    gs_strings name_fields = {0};
    gs_buffer description = {0};
    gs_status status = read_source(arguments, &config.source, err);
    if (status == GS_OK)
        status = gs_read_field_options(arguments, &config.fields, err);
    if (status == GS_OK)
        status = read_reference_data(arguments, &config, &name_fields, err);
    if (status == GS_OK)
        status = study_input(&config, &description, err);
    if (status == GS_OK)
        status = write_config(&config, path, err);
    gs_buffer_free(&description);
    gs_strings_free(&name_fields);
    gs_strings_free(&config.kpis);
    gs_kafka_login_free(&config.source.kafka);
    gs_strings_free(&config.fields.reserved);
    free(config.layers.items);
    return status;
}

const gs_command gs_init_command = {
    .name = "init",
    .operands = "[FILE...]",
    .summary = "Look at sample files or a topic, and write a config for them",
    .example = "geosluice init drive.csv --layer area=areas.geojson:LE_ID -o pipeline.yaml",
    .options =
        (const gs_option[]){
            {"output", "CONFIG", "a new file (standard output)", 'o'},
            {"webhdfs", "URL", "for hdfs://; repeat for a pair (from HADOOP_CONF_DIR)", 0},
            {"brokers", "HOST:PORT", "look at a topic instead of files", 0},
            {"topic", "NAME", "that topic; its messages are JSON unless one of these is given:", 0},
            {"schema", "FILE", "the schema of bare Avro or Protobuf messages", 0},
            {"message", "NAME", "which message of a Protobuf schema that has several", 0},
            {"registry", "URL", "the Schema Registry of framed Avro or Protobuf messages", 0},
            GS_KAFKA_LOGIN_OPTIONS,
            GS_FIELD_OPTIONS,
            GS_CELL_OPTIONS,
            {0},
        },
    .run = init,
};
