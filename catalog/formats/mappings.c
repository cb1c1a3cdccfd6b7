/* Reads catalog.mappings, which describe providers' own formats. */
#include "catalog/formats/conversion.h"
#include "catalog/formats/format.h"

static const char *read_path(gs_node *node, const char *fallback)
{
    const char *path = gs_node_text(node, fallback);
    if (node && path && !gs_xpath_is_valid(path))
        gs_node_complain(node, "expected an XPath, such as scene/id; a constant goes in a second "
                               "pair of quotes, as in \"'my text'\"");
    return path;
}

static const char *path_at(gs_node *map, const char *key)
{
    return read_path(gs_node_get(map, key), NULL);
}

static const gs_property_rule *read_fields(gs_node *section)
{
    GS_LIST(gs_property_rule) rules = {0};
    bool has_id = false;
    for (size_t i = 0; i < gs_node_entry_count(section); i++) {
        gs_node *entry = gs_node_entry(section, i);
        has_id |= strcmp(gs_node_key(entry), "id") == 0;
        for (size_t k = 0; k < gs_node_item_count(entry); k++)
            *gs_list_add(&rules) =
                (gs_property_rule){gs_node_key(entry), read_path(gs_node_item(entry, k), NULL)};
    }
    if (section && !has_id)
        gs_node_complain(section, "needs a path for \"id\"");
    *gs_list_add(&rules) = (gs_property_rule){0};
    return rules.items;
}

static gs_footprint_rule read_footprint_rule(gs_node *node)
{
    static const char *const names[] = {"ring", "geodesic-ring", "line", "points", "box", NULL};
    const char *geojson = path_at(node, "geojson"), *wkt = path_at(node, "wkt");
    gs_footprint_rule rule = {
        .kind = GS_RING + gs_node_choice(gs_node_get(node, "shape"), names),
        .each = read_path(gs_node_get(node, "each"), "."),
        .longitudes = path_at(node, "longitudes"),
        .latitudes = path_at(node, "latitudes"),
        .lon_lat = path_at(node, "lon_lat"),
        .lat_lon = path_at(node, "lat_lon"),
    };
    if (!!geojson + !!wkt + !!rule.lon_lat + !!rule.lat_lon + !!rule.longitudes != 1 ||
        !rule.longitudes != !rule.latitudes)
        gs_node_complain(node, "needs one of \"geojson\", \"wkt\", \"lon_lat\", \"lat_lon\", or "
                               "\"longitudes\" with \"latitudes\"");
    if (geojson || wkt)
        return (gs_footprint_rule){.kind = wkt ? GS_WKT : GS_GEOJSON, .each = wkt ? wkt : geojson};
    return rule;
}

static gs_asset_rule read_asset(gs_node *node)
{
    return (gs_asset_rule){
        .each = read_path(gs_node_get(node, "each"), "."),
        .href = read_path(gs_node_require(node, "href"), NULL),
        .role = path_at(node, "role"),
        .key = path_at(node, "key"),
        .type = path_at(node, "type"),
        .title = path_at(node, "title"),
        .band = path_at(node, "band"),
        .size = path_at(node, "size"),
        .checksum = path_at(node, "checksum"),
        .algorithm = path_at(node, "algorithm"),
    };
}

static void list_bands(gs_record_builder *builder)
{
    gs_record_builder_name_bands(builder, (const char *const[]){NULL});
}

static gs_metadata_format read_mapping(gs_node *entry)
{
    gs_node *footprint = gs_node_get(entry, "footprint"), *files = gs_node_get(entry, "assets");
    gs_footprint_rule *footprints = gs_alloc(gs_node_item_count(footprint) + 1, sizeof *footprints);
    gs_asset_rule *assets = gs_alloc(gs_node_item_count(files) + 1, sizeof *assets);
    for (size_t i = 0; i < gs_node_item_count(footprint); i++)
        footprints[i] = read_footprint_rule(gs_node_item(footprint, i));
    for (size_t i = 0; i < gs_node_item_count(files); i++)
        assets[i] = read_asset(gs_node_item(files, i));
    if (gs_is_built_in_format(gs_node_key(entry)))
        gs_node_complain(entry, "a built-in format has this name");
    return (gs_metadata_format){
        .name = gs_node_key(entry),
        .when = read_path(gs_node_require(entry, "when"), NULL),
        .records = read_path(gs_node_get(entry, "records"), "."),
        .time_format = gs_node_text(gs_node_get(entry, "time_format"), NULL),
        .keeps_case = true,
        .fields = read_fields(gs_node_require(entry, "fields")),
        .footprints = footprints,
        .assets = assets,
        .finish = list_bands,
    };
}

gs_metadata_formats gs_mappings_read(gs_node *section)
{
    gs_metadata_formats mappings = {0};
    for (size_t i = 0; i < gs_node_entry_count(section); i++)
        *gs_list_add(&mappings) = read_mapping(gs_node_entry(section, i));
    return mappings;
}

void gs_mappings_free(gs_metadata_formats *mappings)
{
    for (size_t i = 0; i < mappings->count; i++) {
        free((void *)mappings->items[i].fields);
        free((void *)mappings->items[i].footprints);
        free((void *)mappings->items[i].assets);
    }
    free(mappings->items);
}
