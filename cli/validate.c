#include "cli/command.h"
#include "cli/description.h"
#include "core/log.h"
#include "ingest/source/iceberg/source.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "io/fs/find.h"
#include "pipeline/config/recorded.h"
#include "pipeline/sql_session.h"

#include <stdio.h>
#include <sys/stat.h>

static gs_status check_topics(const gs_source_options *source, gs_error *err)
{
    rd_kafka_t *client;
    gs_strings topics = {0};
    gs_status status = gs_kafka_connect(&source->kafka, &client, err);
    if (status == GS_OK)
        status = gs_topics_find(source, client, &topics, err);
    for (size_t i = 0; status == GS_OK && i < topics.count; i++)
        status = gs_kafka_describe(client, topics.items[i], &(gs_kafka_topic){0}, err);
    gs_strings_free(&topics);
    gs_kafka_close(client);
    return status;
}

/* A view over a table that has not been made yet cannot be checked. */
static gs_status check_views(const gs_table_context *table_context, gs_error *err)
{
    const gs_settings *settings = table_context->settings;
    gs_session *session = gs_sql_session_open(table_context, (gs_session_options){0});
    gs_status status = GS_OK;
    for (size_t i = 0; i < settings->view_count && status == GS_OK; i++) {
        gs_schema columns;
        status = gs_query_describe_table(session, settings->views[i].name, NULL, &columns, err);
        status = status == GS_NOT_FOUND ? GS_OK : status == GS_BAD_INPUT ? GS_BAD_CONFIG : status;
        gs_batch_free(&columns);
    }
    gs_session_free(session);
    return status;
}

static gs_status check_named_source(const gs_settings *settings, gs_error *err)
{
    gs_mapping *mapping = NULL;
    gs_status status = gs_mapping_new(&settings->mapping, &mapping, err);
    if (status == GS_OK)
        status = gs_iceberg_source_check(&settings->source, mapping, err);
    gs_mapping_free(mapping);
    return status;
}

static gs_status check_servers(gs_settings *settings, gs_error *err)
{
    gs_table_context table_context = {0};
    gs_status status = gs_settings_find_table(settings, err);
    if (status == GS_OK)
        status = gs_table_context_open(settings, &table_context, err);
    if (status == GS_OK)
        status =
            gs_settings_blame(settings, gs_table_context_check_table(&table_context, err), err);
    if (status == GS_OK)
        status = gs_settings_blame(settings, gs_table_config_check(&table_context, err), err);
    if (status == GS_OK)
        status = check_views(&table_context, err);
    gs_table_context_close(&table_context);
    if (status != GS_OK && status != GS_NOT_FOUND)
        return status;
    if (settings->source.iceberg.name.text)
        return check_named_source(settings, err);
    return settings->source.topics.count > 0 ? check_topics(&settings->source, err) : GS_OK;
}

/* A pipe cannot be read a second time. */
static bool has_only_plain_files(const gs_strings *paths)
{
    struct stat info;
    for (size_t i = 0; i < paths->count; i++)
        if (!gs_fs_is_remote(paths->items[i]) &&
            (stat(paths->items[i], &info) != 0 || !S_ISREG(info.st_mode)))
            return false;
    return paths->count > 0;
}

/* A source that has no event yet does not make the config wrong. */
static void describe_events(gs_buffer *out, gs_settings *settings)
{
    gs_sample sample = {0};
    gs_error why;
    if (gs_sample_take(&settings->source, &settings->mapping, &sample, &why) == GS_OK)
        gs_describe_events(out, &sample, &settings->mapping, settings->privacy);
    else
        gs_log(GS_LOG_WARNING, "the events cannot be described: %s",
               settings->privacy && sample.decoded.rejects.rows > 0 ? "the first are all rejects"
                                                                    : why.message);
    gs_decoded_batch_free(&sample.decoded);
}

static gs_status describe(gs_settings *settings, bool connects, gs_error *err)
{
    gs_buffer text = {0};
    bool has_topics = settings->source.topics.count > 0;
    if (has_topics ? connects : has_only_plain_files(&settings->source.files))
        describe_events(&text, settings);
    else if (has_topics)
        gs_buffer_printf(&text, "With --connect, the topic's first events are described too.\n");
    gs_status status = gs_describe_reference_data(&text, &settings->enrich, err);
    if (status == GS_OK)
        fputs(gs_buffer_text(&text), stdout);
    gs_buffer_free(&text);
    return status;
}

static gs_status validate(const gs_arguments *arguments, gs_error *err)
{
    const char *path = arguments->operands.items[0];
    gs_settings *settings;
    gs_status status = gs_settings_load_to_run(path, &settings, err);
    if (status == GS_OK)
        status = gs_settings_check_inputs(settings, GS_CHECK_WHOLE, err);
    if (status == GS_OK && settings->table.location && gs_arguments_text(arguments, "connect"))
        status = check_servers(settings, err);
    if (status == GS_OK && gs_privacy_require_key(settings->privacy, err) != GS_OK)
        gs_log(GS_LOG_WARNING, "%s", err->message);
    if (status == GS_OK)
        status = describe(settings, gs_arguments_text(arguments, "connect"), err);
    if (status == GS_OK)
        printf("%s is valid\n", path);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_validate_command = {
    .name = "validate",
    .operands = "CONFIG",
    .summary = "List the problems in a config and in the files that it names",
    .example = "geosluice validate pipeline.yaml --connect",
    .options =
        (const gs_option[]){
            {"connect", NULL, "also check the table, the views and the topics", 0},
            {0},
        },
    .run = validate,
};
