#include "enrich/columns.h"

#include "index/grid/geosot.h"

#include <ctype.h>
#include <strings.h>

/* Takes `name`. */
static void add(gs_enrich_columns *output, char *name, gs_added_source source, size_t index,
                const char *attribute)
{
    gs_added_column *column = gs_list_add(&output->columns);
    *column = (gs_added_column){.source = source, .index = index, .attribute = attribute};
    column->name = name;
}

/* Whether `name` is a column of every event, or one of the first `count` added columns. */
static bool is_taken(const gs_enrich_columns *output, size_t count, const char *name)
{
    static const char *const own[] = {
        GS_EVENT_TIME, GS_LONGITUDE,        GS_LATITUDE,      GS_HEIGHT,
        GS_SOURCE,     GS_SOURCE_PARTITION, GS_SOURCE_OFFSET,
    };
    for (size_t i = 0; i < GS_COUNT(own); i++)
        if (strcasecmp(own[i], name) == 0)
            return true;
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(output->columns.items[i].name, name) == 0)
            return true;
    return false;
}

static void add_attributes(gs_enrich_columns *output, const gs_layer_options *layer, size_t index)
{
    if (layer->name_field)
        add(output, gs_format("%s_name", layer->name), GS_FROM_LAYER, index, layer->name_field);
    for (size_t i = 0; i < layer->attribute_count; i++) {
        const char *attribute = layer->attributes[i];
        bool is_there = layer->name_field && strcasecmp(attribute, "name") == 0 &&
                        strcasecmp(attribute, layer->name_field) == 0;
        if (!is_there)
            add(output, gs_format("%s_%s", layer->name, attribute), GS_FROM_LAYER, index,
                attribute);
    }
}

/* A second grid of one kind has its parameter in its name, as in h3_7. */
static char *grid_column_name(const gs_enrich_columns *output, const gs_grid *grid,
                              const char *parameter)
{
    if (!parameter || !is_taken(output, output->columns.count, gs_grid_name(grid)))
        return gs_strdup(gs_grid_name(grid));
    char *name = gs_format("%s_%s", gs_grid_name(grid), parameter);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
    return name;
}

static gs_status add_grids(gs_enrich_columns *output, const gs_enrich_options *options,
                           gs_error *err)
{
    for (size_t i = 0; i < options->grid_count; i++) {
        gs_grid *grid;
        gs_status status = gs_grid_open(&options->grids[i], &grid, err);
        if (status != GS_OK)
            return status;
        *gs_list_add(&output->grids) = grid;
        add(output, grid_column_name(output, grid, options->grids[i].parameter), GS_FROM_GRID, i,
            NULL);
    }
    return GS_OK;
}

static gs_status check_names(const gs_enrich_columns *output, gs_error *err)
{
    for (size_t i = 0; i < output->columns.count; i++) {
        const gs_added_column *column = &output->columns.items[i];
        if (is_taken(output, i, column->name) ||
            (column->source != GS_FROM_CELL_KEY && strcasecmp(column->name, GS_CELL_ID) == 0))
            return gs_fail(err, GS_BAD_CONFIG,
                           "two columns would be named \"%s\"; rename a layer, copy one attribute "
                           "less, or give each grid of one kind its own level",
                           column->name);
    }
    return GS_OK;
}

gs_status gs_enrich_columns_make(const gs_enrich_options *options, gs_enrich_columns *output,
                                 gs_error *err)
{
    *output = (gs_enrich_columns){0};
    if (options->geoid_level < 0 || options->geoid_level > GS_GEOSOT_MAX_LONG_LEVEL)
        return gs_fail(err, GS_BAD_CONFIG,
                       "geoid_level must be from 1 to %d; level 32 does not fit a long, so add it "
                       "as the grid geosot:32",
                       GS_GEOSOT_MAX_LONG_LEVEL);
    const gs_cell_options *cells = options->cells;

    add(output, gs_strdup(GS_GEOID), GS_FROM_GEOSOT, 0, NULL);
    for (size_t i = 0; i < options->layer_count; i++)
        add(output, gs_format("%s_id", options->layers[i].name), GS_FROM_LAYER, i, GS_FEATURE_ID);
    if (cells)
        add(output, gs_strdup(GS_CELL_ID), GS_FROM_CELL_KEY, 0, GS_FEATURE_ID);
    output->leading = output->columns.count;

    for (size_t i = 0; i < options->layer_count; i++)
        add_attributes(output, &options->layers[i], i);
    for (size_t i = 0; cells && i < cells->attribute_count; i++)
        add(output, gs_format("cell_%s", cells->attributes[i]), GS_FROM_CELL, 0,
            cells->attributes[i]);
    gs_status status = add_grids(output, options, err);
    if (cells)
        add(output, gs_strdup(GS_INFERRED), GS_FROM_INFERENCE, 0, NULL);
    return status == GS_OK ? check_names(output, err) : status;
}

void gs_enrich_columns_free(gs_enrich_columns *output)
{
    for (size_t i = 0; i < output->columns.count; i++)
        free(output->columns.items[i].name);
    free(output->columns.items);
    gs_list_free_pointers(&output->grids, gs_grid_free);
    *output = (gs_enrich_columns){0};
}

gs_status gs_enrich_names(const gs_enrich_options *options, gs_strings *names, gs_error *err)
{
    gs_enrich_columns output;
    gs_status status = gs_enrich_columns_make(options, &output, err);
    for (size_t i = 0; i < output.columns.count && status == GS_OK; i++)
        gs_strings_add(names, output.columns.items[i].name);
    gs_enrich_columns_free(&output);
    return status;
}
