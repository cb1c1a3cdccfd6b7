#include "catalog/intake/rules.h"

#include "catalog/formats/stac.h"

#include <fnmatch.h>
#include <stdlib.h>

bool gs_provider_allows(const json_t *provider, const char *list, const char *text)
{
    const json_t *patterns = json_object_get(provider, list);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (fnmatch(json_string_value(json_array_get(patterns, i)), text, 0) == 0)
            return true;
    return !patterns;
}

gs_status gs_provider_check(const json_t *provider, const char *list, const char *text,
                            gs_error *err)
{
    if (gs_provider_allows(provider, list, text))
        return GS_OK;
    char *patterns = json_dumps(json_object_get(provider, list), 0);
    gs_error_set(err, "\"%.200s\" is not among the %s allowed to %s: %s", text, list,
                 gs_json_text(provider, "name"), patterns);
    free(patterns);
    return GS_BAD_INPUT;
}

gs_status gs_provider_check_key(const json_t *provider, gs_catalog_key key, gs_error *err)
{
    gs_status status =
        gs_provider_check(provider, "collections", key.collection ? key.collection : key.id, err);
    return status == GS_OK && key.collection ? gs_provider_check(provider, "ids", key.id, err)
                                             : status;
}

gs_status gs_provider_check_record(const json_t *provider, const json_t *stac, const char *format,
                                   gs_error *err)
{
    gs_status status = gs_provider_check(provider, "formats", format, err);
    if (status == GS_OK)
        status = gs_provider_check_key(provider, gs_record_key(stac), err);
    const char *key;
    json_t *asset;
    json_object_foreach(json_object_get(stac, "assets"), key, asset)
    {
        char *name = gs_href_file_name(gs_json_text(asset, "href"));
        if (status == GS_OK && gs_asset_has_role(asset, "data"))
            status = gs_provider_check(provider, "data_files", name, err);
        free(name);
    }
    return status;
}
