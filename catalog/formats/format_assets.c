/* Reads the files that a record lists, as STAC assets. */
#include "catalog/formats/format.h"
#include "catalog/formats/stac.h"
#include "core/number.h"
#include "core/text.h"

static const char *media_type_of(const char *name)
{
    static const char *const types[][2] = {
        {".tif", "image/tiff; application=geotiff"},
        {".tiff", "image/tiff; application=geotiff"},
        {".jp2", "image/jp2"},
        {".jpg", "image/jpeg"},
        {".jpeg", "image/jpeg"},
        {".png", "image/png"},
        {".hdf", "application/x-hdf"},
        {".h5", "application/x-hdf5"},
        {".nc", "application/netcdf"},
        {".xml", "application/xml"},
        {".json", "application/json"},
        {".txt", "text/plain"},
        {".zip", "application/zip"},
    };
    for (size_t i = 0; i < GS_COUNT(types); i++)
        if (gs_text_ends_in(name, types[i][0]))
            return types[i][1];
    return NULL;
}

static void describe_file(const gs_asset_rule *rule, gs_dom *dom, xmlNode *from, json_t *asset)
{
    char *size = gs_dom_text(dom, from, rule->size);
    char *digest = gs_dom_text(dom, from, rule->checksum);
    char *algorithm = gs_dom_text(dom, from, rule->algorithm);
    gs_number number;
    int64_t bytes;
    if (size && gs_number_scan(gs_bytes_of(size), &number) && gs_number_to_int64(&number, &bytes) &&
        bytes >= 0)
        gs_json_set_int(asset, "file:size", bytes);
    if (digest && algorithm)
        json_object_set_new(asset, "file:checksum", gs_multihash_of(algorithm, digest));
    free(size);
    free(digest);
    free(algorithm);
}

/* Takes `asset`. */
static void add_under_free_key(json_t *assets, const char *wanted, json_t *asset)
{
    char *key = gs_strdup(wanted);
    for (size_t n = json_object_size(assets) + 1; json_object_get(assets, key); n++) {
        free(key);
        key = gs_format("%s-%zu", wanted, n);
    }
    json_object_set_new(assets, key, asset);
    free(key);
}

static void add_asset(const gs_asset_rule *rule, gs_record_builder *builder, xmlNode *from,
                      const char *href)
{
    gs_dom *dom = builder->dom;
    char *name = gs_href_file_name(href);
    gs_dom_define(dom, "name", name);
    char *role = gs_dom_text(dom, from, rule->role), *key = gs_dom_text(dom, from, rule->key);
    char *type = gs_dom_text(dom, from, rule->type), *band = gs_dom_text(dom, from, rule->band);
    char *title = gs_dom_text(dom, from, rule->title);

    json_t *asset = json_pack("{ss ss* ss* s[s]}", "href", href, "type",
                              type && strchr(type, '/') ? type : media_type_of(name), "title",
                              title, "roles", role ? role : "data");
    if (band)
        json_object_set_new(asset, "eo:bands", json_pack("[{ss}]", "name", band));
    describe_file(rule, dom, from, asset);
    bool is_thumbnail = role && strcmp(role, "thumbnail") == 0;
    add_under_free_key(builder->assets,
                       key            ? key
                       : is_thumbnail ? role
                       : *name        ? name
                                      : "link",
                       asset);
    free(name);
    free(role);
    free(key);
    free(type);
    free(band);
    free(title);
}

/* The first rule to find an address has it, so later rules can be broad. */
void gs_record_builder_read_assets(const gs_asset_rule *rules, gs_record_builder *builder)
{
    json_t *seen = json_object();
    for (const gs_asset_rule *rule = rules; rule->each; rule++) {
        gs_elements found = gs_dom_select(builder->dom, builder->record, rule->each);
        for (size_t i = 0; i < found.count; i++) {
            char *href = gs_dom_text(builder->dom, found.items[i], rule->href);
            if (href && !json_object_get(seen, href)) {
                json_object_set_new(seen, href, json_true());
                add_asset(rule, builder, found.items[i], href);
            }
            free(href);
        }
        free(found.items);
    }
    json_decref(seen);
}

void gs_record_builder_name_bands(gs_record_builder *builder, const char *const *names)
{
    json_t *bands = json_object(), *asset;
    const char *key;
    json_object_foreach(builder->assets, key, asset)
    {
        json_t *band = json_array_get(json_object_get(asset, "eo:bands"), 0);
        for (const char *const *name = names; band && *name; name += 2)
            if (strcmp(*name, gs_json_text(band, "name")) == 0)
                gs_json_set_text(band, "common_name", name[1]);
        if (band)
            json_object_set(bands, gs_json_text(band, "name"), band);
    }
    if (json_object_size(bands) > 0)
        json_object_set_new(builder->fields, "eo:bands", gs_json_values(bands));
    json_decref(bands);
}
