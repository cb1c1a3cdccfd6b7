/* The sections that say which ids a row gets: layers, cells, grids and geoid_level. */
#include "enrich/reference/log.h"
#include "index/grid/geosot.h"
#include "pipeline/config/sections.h"

#include <strings.h>

static gs_layer_options read_layer(gs_node *entry)
{
    if (!gs_node_is_map(entry))
        gs_node_complain(entry, "expected {file: FILE, id: FIELD}");
    if (strcasecmp(gs_node_key(entry), GS_CELLS_NAME) == 0)
        gs_node_complain(entry, "pushes know the cell list by this name; choose another, or move "
                                "the file to the section \"cells\"");
    gs_strings copied = gs_node_texts(gs_node_get(entry, "copy"));
    gs_file_options file = gs_read_file_settings(entry);
    return (gs_layer_options){
        .name = gs_node_key(entry),
        .path = gs_node_path(gs_node_require(entry, "file")),
        .id_field = gs_node_text(gs_node_require(entry, "id"), NULL),
        .name_field = gs_node_text(gs_node_get(entry, "name"), NULL),
        .attributes = (const char *const *)copied.items,
        .attribute_count = copied.count,
        .sublayer = file.sublayer,
        .encoding = file.encoding,
        .crs = file.crs,
    };
}

static gs_cell_options *read_cells(gs_node *section, gs_settings *settings)
{
    gs_node *match = gs_node_get(section, "match");
    size_t match_count = gs_node_entry_count(match);
    gs_cell_match *matches = gs_settings_array(settings, match_count, sizeof *matches);
    for (size_t i = 0; i < match_count; i++)
        matches[i] = (gs_cell_match){gs_node_key(gs_node_entry(match, i)),
                                     gs_node_text(gs_node_entry(match, i), "")};

    gs_strings key = gs_node_texts(gs_node_get(section, "key")),
               copied = gs_node_texts(gs_node_get(section, "copy"));
    gs_file_options file = gs_read_file_settings(section);
    gs_cell_options *cells = gs_settings_array(settings, 1, sizeof *cells);
    *cells = (gs_cell_options){
        .path = gs_node_path(gs_node_require(section, "file")),
        .sublayer = file.sublayer,
        .encoding = file.encoding,
        .crs = file.crs,
        .key = (const char *const *)key.items,
        .key_count = key.count,
        .longitude = gs_node_text(gs_node_get(section, "longitude"), NULL),
        .latitude = gs_node_text(gs_node_get(section, "latitude"), NULL),
        .azimuth = gs_node_text(gs_node_get(section, "azimuth"), NULL),
        .beam_width = gs_node_text(gs_node_get(section, "beam_width"), NULL),
        .default_beam_width_deg =
            gs_node_number(gs_node_get(section, "default_beam_width"), 1, 360, 0),
        .max_distance_m =
            gs_node_number(gs_node_get(section, "max_distance"), 1, GS_CELL_MAX_DISTANCE_M, 0),
        .serves_all_events = settings->is_to_run && settings->mapping.cell.count == 0,
        .matches = matches,
        .match_count = match_count,
        .attributes = (const char *const *)copied.items,
        .attribute_count = copied.count,
    };
    return cells;
}

static gs_grid_options read_grid_spec(gs_node *item, gs_config *config)
{
    gs_grid_options grid = gs_grid_options_of(gs_node_text(item, "geosot"));
    char *parts[] = {grid.type, grid.library, grid.parameter, grid.crs};
    for (size_t i = 0; i < GS_COUNT(parts); i++)
        gs_config_keep(config, parts[i]);
    if (grid.library && *grid.library != '/')
        grid.library =
            gs_config_keep(config, gs_format("%s/%s", gs_config_folder(config), grid.library));
    return grid;
}

static gs_grid_options read_grid_map(gs_node *item)
{
    gs_grid_options grid = {.library = gs_node_path(gs_node_get(item, "library"))};
    if (grid.library) {
        grid.parameter = gs_node_text(gs_node_get(item, "parameter"), NULL);
        return grid;
    }
    grid.type = gs_node_text(gs_node_require(item, "type"), "geosot");
    grid.parameter =
        gs_node_text(gs_node_get(item, strcmp(grid.type, "square") == 0 ? "size" : "level"), NULL);
    grid.crs = gs_node_text(gs_node_get(item, "crs"), NULL);
    return grid;
}

gs_grid_options gs_read_grid(gs_node *node, gs_config *config)
{
    return gs_node_is_map(node) ? read_grid_map(node) : read_grid_spec(node, config);
}

void gs_read_enrich_settings(gs_node *root, gs_settings *out)
{
    gs_enrich_options *enrich = &out->enrich;
    enrich->geoid_level = (int)gs_node_integer(gs_node_get(root, "geoid_level"), 1,
                                               GS_GEOSOT_MAX_LONG_LEVEL, GS_GEOSOT_DEFAULT_LEVEL);

    gs_node *layer_map = gs_node_get(root, "layers"), *grid_list = gs_node_get(root, "grids"),
            *cells = gs_node_get(root, "cells");
    enrich->layer_count = gs_node_entry_count(layer_map);
    gs_layer_options *layers = gs_settings_array(out, enrich->layer_count, sizeof *layers);
    for (size_t i = 0; i < enrich->layer_count; i++)
        layers[i] = read_layer(gs_node_entry(layer_map, i));
    enrich->layers = layers;

    enrich->grid_count = gs_node_item_count(grid_list);
    gs_grid_options *grids = gs_settings_array(out, enrich->grid_count, sizeof *grids);
    for (size_t i = 0; i < enrich->grid_count; i++)
        grids[i] = gs_read_grid(gs_node_item(grid_list, i), out->config);
    enrich->grids = grids;
    if (cells)
        enrich->cells = read_cells(cells, out);
    else if (out->mapping.cell.count > 0 && gs_node_get(root, "metadata"))
        enrich->cells = gs_settings_array(out, 1, sizeof *enrich->cells); /* from pushes alone */
    out->mapping.has_cell_sites = enrich->cells;

    gs_error err;
    if (gs_enrich_names(enrich, &out->mapping.reserved, &err) != GS_OK)
        gs_node_blame(root, &err);
}
