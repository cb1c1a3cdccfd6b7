/* STAC before 1.0, and the extensions that its fields have moved to. */
#include "catalog/formats/stac.h"

#include "core/text.h"

static const char *const renamed_properties[][2] = {
    {"eo:platform", "platform"},
    {"sar:platform", "platform"},
    {"eo:constellation", "constellation"},
    {"sar:constellation", "constellation"},
    {"eo:instrument", "instruments"},
    {"sar:instrument", "instruments"},
    {"eo:gsd", "gsd"},
    {"eo:epsg", "proj:epsg"},
    {"eo:off_nadir", "view:off_nadir"},
    {"eo:azimuth", "view:azimuth"},
    {"eo:sun_azimuth", "view:sun_azimuth"},
    {"eo:sun_elevation", "view:sun_elevation"},
    {"sar:polarization", "sar:polarizations"},
    {"sar:type", "sar:product_type"},
    {"sar:pass_direction", "sat:orbit_state"},
    {"sar:relative_orbit", "sat:relative_orbit"},
    {"dtr:start_datetime", "start_datetime"},
    {"dtr:end_datetime", "end_datetime"},
};

static const char *const extensions[][2] = {
    {"eo:", "eo/v1.1.0"},           {"view:", "view/v1.0.0"},
    {"proj:", "projection/v1.1.0"}, {"sat:", "sat/v1.0.0"},
    {"sar:", "sar/v1.0.0"},         {"file:", "file/v2.1.0"},
    {"sci:", "scientific/v1.0.0"},  {"processing:", "processing/v1.1.0"},
};

static bool has_field(json_t *object, const char *prefix)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (gs_text_starts_with(key, prefix))
            return true;
    }
    return false;
}

void gs_stac_declare_extensions(json_t *stac)
{
    json_t *declared = json_array();
    for (size_t i = 0; i < GS_COUNT(extensions); i++) {
        bool is_used = has_field(json_object_get(stac, "properties"), extensions[i][0]);
        const char *key;
        json_t *asset;
        json_object_foreach(json_object_get(stac, "assets"), key, asset)
        {
            is_used |= has_field(asset, extensions[i][0]);
        }
        if (is_used)
            json_array_append_new(
                declared,
                json_sprintf("https://stac-extensions.github.io/%s/schema.json", extensions[i][1]));
    }
    json_object_set_new(stac, "stac_extensions", declared);
}

static json_t *lower_name(const json_t *name)
{
    char *text = gs_strdup(json_string_value(name));
    gs_stac_lower_name(text);
    json_t *lowered = json_string(text);
    free(text);
    return lowered;
}

/* Assets once named their bands by position in the Item's list. */
static void upgrade_asset(const char *key, json_t *asset, const json_t *item_bands)
{
    json_t *bands = json_object_get(asset, "eo:bands");
    for (size_t i = 0; i < json_array_size(bands); i++) {
        json_t *position = json_array_get(bands, i);
        if (json_is_integer(position))
            json_array_set(bands, i,
                           json_array_get(item_bands, (size_t)json_integer_value(position)));
    }
    if (strcmp(key, "thumbnail") == 0 && !json_object_get(asset, "roles"))
        json_object_set_new(asset, "roles", json_pack("[s]", key));
}

static void upgrade_item(json_t *item, json_t *properties)
{
    for (size_t i = 0; i < GS_COUNT(renamed_properties); i++)
        gs_json_move(properties, renamed_properties[i][0], properties, renamed_properties[i][1]);
    gs_json_move(properties, "c:id", item, "collection");
    gs_json_move(properties, "collection", item, "collection");

    json_t *platform = json_object_get(properties, "platform");
    json_t *instrument = json_object_get(properties, "instruments");
    if (json_is_string(platform))
        json_object_set_new(properties, "platform", lower_name(platform));
    if (json_is_string(instrument))
        json_object_set_new(properties, "instruments", json_pack("[o]", lower_name(instrument)));

    const char *key;
    json_t *asset;
    json_object_foreach(json_object_get(item, "assets"), key, asset)
        upgrade_asset(key, asset, json_object_get(properties, "eo:bands"));
}

static void upgrade_collection(json_t *collection, json_t *extent)
{
    static const char *const lists[][2] = {{"spatial", "bbox"}, {"temporal", "interval"}};
    gs_json_set_text(collection, "type", "Collection");
    for (size_t i = 0; i < GS_COUNT(lists); i++) {
        json_t *bare = json_object_get(extent, lists[i][0]);
        if (json_is_array(bare))
            json_object_set_new(extent, lists[i][0], json_pack("{s[O]}", lists[i][1], bare));
    }
}

void gs_stac_upgrade(json_t *stac)
{
    const char *key;
    json_t *links = json_object_get(stac, "links"), *link;
    json_object_foreach(links, key, link)
    {
        if (!json_object_get(link, "rel"))
            gs_json_set_text(link, "rel", key);
    }
    if (json_is_object(links))
        json_object_set_new(stac, "links", gs_json_values(links));

    if (json_object_get(stac, "extent"))
        upgrade_collection(stac, json_object_get(stac, "extent"));
    else
        upgrade_item(stac, json_object_get(stac, "properties"));
    gs_stac_declare_extensions(stac);
    gs_json_set_text(stac, "stac_version", GS_STAC_VERSION);
}
