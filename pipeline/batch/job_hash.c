#include "pipeline/batch/mirror.h"

#include "core/value_text.h"

#include <xxhash.h>

/* To be raised if the same job would give other files, or cut them elsewhere. */
#define FORMAT_VERSION 1

static void add_text(XXH3_state_t *hash, const char *text)
{
    XXH3_64bits_update(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Only those that are set, with their places. */
static void add_file_options(XXH3_state_t *hash, gs_file_options file)
{
    const char *texts[] = {file.sublayer, file.encoding, file.crs};
    for (size_t i = 0; i < GS_COUNT(texts); i++) {
        if (texts[i]) {
            XXH3_64bits_update(hash, &i, sizeof i);
            add_text(hash, texts[i]);
        }
    }
}

/* A source that is no plain file, such as a geodatabase, adds nothing. */
static void add_contents(XXH3_state_t *hash, const char *path)
{
    gs_file_stream stream;
    gs_error ignored;
    if (gs_file_stream_open(NULL, path, &stream, &ignored) == GS_OK && !stream.is_pipe) {
        while (gs_file_stream_want(&stream, 1, &ignored) == GS_OK && stream.unread.size > 0) {
            XXH3_64bits_update(hash, stream.unread.data, stream.unread.size);
            gs_file_stream_consume(&stream, stream.unread.size);
        }
    }
    gs_file_stream_close(&stream);
}

/* A Shapefile keeps them in a second file. The loaded shapes would serve worse than the file: after
 * a projection, their last bits can differ between machines. */
static void add_ids(XXH3_state_t *hash, const gs_layer *layer)
{
    size_t count;
    const uint32_t *versions = gs_layer_history(layer, &count);
    gs_column ids = gs_column_like(&gs_layer_schema(layer)->columns.items[0]);
    gs_layer_gather(layer, 0, versions, count, &ids);
    gs_buffer text = {0};
    for (size_t row = 0; row < count; row++) {
        gs_value_append_json(&text, &ids, row);
        gs_buffer_printf(&text, "%u,", versions[row]);
    }
    add_text(hash, gs_buffer_text(&text));
    gs_buffer_free(&text);
    gs_column_free(&ids);
}

static void add_transform(XXH3_state_t *hash, const gs_transform_options *transform)
{
    for (size_t i = 0; i < transform->set.count; i++) {
        add_text(hash, transform->set.items[i].field);
        add_text(hash, transform->set.items[i].sql);
    }
    if (transform->where || transform->drop.count > 0)
        add_text(hash, transform->where);
    for (size_t i = 0; i < transform->drop.count; i++)
        add_text(hash, transform->drop.items[i]);
}

static void add_options(XXH3_state_t *hash, const gs_enrich_job *job)
{
    const gs_mapping_options *fields = &job->fields;
    const gs_strings *formats = &fields->times.formats;
    char *numbers = gs_format("%d %d %a %zu", FORMAT_VERSION, job->enrich.geoid_level,
                              fields->scale, job->sort_bytes);
    const char *texts[] = {
        numbers,      fields->longitude,  fields->latitude,
        fields->time, fields->times.zone, formats->count > 0 ? formats->items[0] : NULL};
    for (size_t i = 0; i < GS_COUNT(texts); i++)
        add_text(hash, texts[i]);
    for (size_t i = 0; i < fields->cell.count; i++)
        add_text(hash, fields->cell.items[i]);
    for (size_t i = 1; i < formats->count; i++)
        add_text(hash, formats->items[i]);
    if (fields->times.date)
        add_text(hash, fields->times.date);
    if (fields->position)
        add_text(hash, fields->position);
    add_file_options(hash, job->file);
    free(numbers);
}

uint64_t gs_enrich_job_hash(const gs_enrich_run *run)
{
    const gs_enrich_options *options = &run->job->enrich;
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    add_options(hash, run->job);
    add_transform(hash, &run->job->fields.transform);
    for (size_t i = 0; i < run->ids.columns.count; i++)
        add_text(hash, run->ids.columns.items[i].name);
    for (size_t i = 0; i < options->grid_count; i++) {
        add_text(hash, options->grids[i].parameter);
        add_text(hash, options->grids[i].crs);
    }
    for (size_t i = 0; i < options->layer_count; i++) {
        const gs_layer_options *layer = &options->layers[i];
        add_contents(hash, layer->path);
        add_file_options(hash, (gs_file_options){.sublayer = layer->sublayer,
                                                 .encoding = layer->encoding,
                                                 .crs = layer->crs});
        add_ids(hash, gs_reference_snapshot_layer(run->reference_snapshot, layer->name));
    }
    if (options->cells) {
        const gs_cell_options *cells = options->cells;
        add_contents(hash, cells->path);
        add_file_options(hash, (gs_file_options){.sublayer = cells->sublayer,
                                                 .encoding = cells->encoding,
                                                 .crs = cells->crs});
        if (options->cells->azimuth)
            add_text(hash, options->cells->azimuth);
        for (size_t i = 0; i < options->cells->key_count; i++)
            add_text(hash, options->cells->key[i]);
    }
    uint64_t digest = XXH3_64bits_digest(hash);
    XXH3_freeState(hash);
    return digest;
}
