#include "pipeline/table_context.h"

#include "core/log.h"
#include "table/evolve.h"
#include "table/rejects/redaction.h"

#define GEOID_LEVEL_KEY "geosluice.geoid-level"

static gs_status open_table(gs_table_context *context, gs_error *err)
{
    const gs_table_settings *table = &context->settings->table;
    return gs_table_open_named(context->fs, table->location, table->name, &context->table, err);
}

gs_status gs_table_context_open(const gs_settings *settings, gs_table_context *out, gs_error *err)
{
    const char *location = settings->table.location;
    *out = (gs_table_context){.settings = settings};
    if (!location)
        return gs_fail(err, GS_BAD_CONFIG, "this needs a config with a \"table\" section");
    gs_status status = gs_fs_open(location, &settings->table.fs, &out->fs, err);
    if (status == GS_OK)
        status = open_table(out, err);
    if (status == GS_NOT_FOUND && settings->table.name.text)
        return gs_fail(err, status,
                       "the metastore has no table %s yet; \"geosluice run\" makes one, and "
                       "\"geosluice register\" moves one there from its folder",
                       settings->table.name.text);
    if (status == GS_NOT_FOUND)
        return gs_fail(err, status, "there is no table at %s yet; \"geosluice run\" makes it",
                       location);
    return status;
}

void gs_table_context_close(gs_table_context *context)
{
    gs_table_close(context->table);
    gs_fs_close(context->fs);
    *context = (gs_table_context){0};
}

static gs_schema first_columns(const gs_settings *settings, const gs_schema *enriched)
{
    gs_schema schema = gs_batch_like(enriched);
    gs_batch_find(&schema, GS_EVENT_TIME)->required = true;
    if (settings->mapping.cell.count > 0 && !gs_batch_find(&schema, GS_CELL_ID))
        gs_batch_add(&schema, GS_CELL_ID, GS_NULL);
    if (settings->mapping.height)
        gs_batch_add(&schema, GS_HEIGHT, GS_FLOAT64);
    gs_batch_add(&schema, GS_SOURCE, GS_STRING)->required = true;
    gs_batch_add(&schema, GS_SOURCE_PARTITION, GS_INT32)->required = true;
    gs_batch_add(&schema, GS_SOURCE_OFFSET, GS_INT64)->required = true;

    /* The sort order can only name columns that exist. */
    const gs_strings *sorted_by = &settings->table.sorted_by;
    for (size_t i = 0; i < sorted_by->count; i++)
        if (!gs_batch_find(&schema, sorted_by->items[i]))
            gs_batch_add(&schema, sorted_by->items[i], GS_NULL);
    return schema;
}

gs_status gs_table_context_create_table(gs_table_context *context, const gs_schema *enriched,
                                        gs_error *err)
{
    const gs_table_settings *table = &context->settings->table;
    gs_table_layout layout = table->layout;
    gs_strings_add(&layout.properties, GEOID_LEVEL_KEY);
    *gs_list_add(&layout.properties) = gs_format("%d", context->settings->enrich.geoid_level);
    gs_schema schema = first_columns(context->settings, enriched);
    gs_status status = gs_evolve_create(context->fs, table->location, table->name, &schema, &layout,
                                        &context->table, err);
    gs_batch_free(&schema);
    gs_strings_free(&layout.properties);
    if (status == GS_OK)
        gs_log(GS_LOG_INFO, "made the table %s",
               table->name.text ? table->name.text : table->location);
    return status == GS_CONFLICT ? open_table(context, err) : status;
}

int gs_table_context_geoid_level(const gs_table_context *context)
{
    const char *level = gs_table_property(context->table, GEOID_LEVEL_KEY);
    return level ? (int)strtol(level, NULL, 10) : 0;
}

gs_status gs_table_context_check_table(const gs_table_context *context, gs_error *err)
{
    const gs_settings *settings = context->settings;
    int level = gs_table_context_geoid_level(context);
    if (level == 0)
        return gs_fail(err, GS_BAD_CONFIG, "the table at %s was not made by geosluice",
                       settings->table.location);
    if (level != settings->enrich.geoid_level)
        return gs_fail(err, GS_BAD_CONFIG,
                       "geoid_level is \"%d\", and the table's is %d; set that, or use a new table",
                       settings->enrich.geoid_level, level);

    /* A change of sort order is harmless, since each file says which it has. */
    gs_table_layout stored;
    gs_status status = gs_table_stored_layout(context->table, &stored, err);
    if (status == GS_OK && stored.partitioning != settings->table.layout.partitioning)
        return gs_fail(err, GS_BAD_CONFIG,
                       "table.partition is \"%s\", and the table is partitioned by %s; set that, "
                       "or use a new table",
                       gs_partitioning_name(settings->table.layout.partitioning),
                       gs_partitioning_name(stored.partitioning));
    return status;
}

bool gs_table_context_redacts_rejects(const gs_table_context *context)
{
    return gs_transform_drops_fields(&context->settings->mapping.transform) ||
           context->settings->privacy || gs_table_property(context->table, GS_PRIVACY_PROPERTY);
}

gs_destination gs_table_context_destination(const gs_table_context *context)
{
    const gs_table_settings *table = &context->settings->table;
    return (gs_destination){
        context->fs, table->location, table->layout, table->batch_bytes, context->settings->threads,
        table->name};
}

gs_reference_options gs_table_context_reference_options(const gs_table_context *context)
{
    const gs_settings *settings = context->settings;
    return (gs_reference_options){
        .fs = settings->table.location && *settings->table.location ? context->fs : NULL,
        .location = settings->table.location,
        .layers = settings->enrich.layers,
        .layer_count = settings->enrich.layer_count,
        .cells = settings->enrich.cells,
        .store = settings->store,
        .threads = settings->threads,
        .topic = settings->metadata.topic,
        .kafka = &settings->metadata.kafka,
    };
}
