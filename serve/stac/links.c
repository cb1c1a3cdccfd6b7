#include "catalog/json.h"
#include "core/text.h"
#include "io/http.h"
#include "serve/stac/stac.h"

gs_viewer gs_stac_viewer(const gs_request *request)
{
    const gs_caller *caller = gs_request_caller(request);
    return (gs_viewer){caller->is_provider ? NULL : caller->name, caller->rights & GS_ADMIN};
}

gs_catalog_key gs_stac_key(const gs_request *request)
{
    const char *collection = gs_request_segment(request, "collection"),
               *item = gs_request_segment(request, "item");
    return item ? (gs_catalog_key){GS_ITEM, collection, item}
                : (gs_catalog_key){GS_COLLECTION, NULL, collection};
}

char *gs_stac_url(const gs_request *request, gs_catalog_key key)
{
    if (!key.id)
        return gs_format("%s/stac", gs_request_origin(request));
    gs_buffer url = {0};
    gs_buffer_printf(&url, "%s/stac/collections/", gs_request_origin(request));
    if (key.collection) {
        gs_http_append_escaped(&url, gs_bytes_of(key.collection));
        gs_buffer_printf(&url, "/items/");
    }
    gs_http_append_escaped(&url, gs_bytes_of(key.id));
    return gs_buffer_text(&url);
}

json_t *gs_stac_add_link(json_t *links, const gs_request *request, const char *rel,
                         const char *type, const char *base, const char *path)
{
    json_t *link = json_pack("{s:s, s:s, s:s++}", "rel", rel, "type", type, "href",
                             base ? base : gs_request_origin(request), base ? "" : "/stac", path);
    json_array_append_new(links, link);
    return link;
}

gs_status gs_stac_reply_list(gs_request *request, gs_status status, const char *name, json_t *list)
{
    return status == GS_OK ? gs_reply_json(request, 200, NULL, json_pack("{s:o}", name, list))
                           : status;
}

static bool is_structural(const json_t *link)
{
    static const char *const rels[] = {"self",  "root", "parent", "collection",
                                       "items", "item", "child",  GS_QUERYABLES_REL};
    return gs_text_is_among(gs_json_text(link, "rel"), rels);
}

void gs_stac_link_record(const gs_request *request, json_t *record)
{
    gs_catalog_key key = gs_record_key(record);
    json_t *links = json_array(), *given = json_object_get(record, "links");
    char *self = gs_stac_url(request, key);
    gs_stac_add_link(links, request, "self", key.collection ? GS_GEOJSON : GS_JSON, self, "");
    gs_stac_add_link(links, request, "root", GS_JSON, NULL, "");
    if (key.collection) {
        char *collection =
            gs_stac_url(request, (gs_catalog_key){GS_COLLECTION, NULL, key.collection});
        gs_stac_add_link(links, request, "parent", GS_JSON, collection, "");
        gs_stac_add_link(links, request, "collection", GS_JSON, collection, "");
        free(collection);
    } else {
        gs_stac_add_link(links, request, "parent", GS_JSON, NULL, "");
        gs_stac_add_link(links, request, "items", GS_GEOJSON, self, "/items");
        gs_stac_add_link(links, request, GS_QUERYABLES_REL, GS_SCHEMA_JSON, self, "/queryables");
    }
    for (size_t i = 0; i < json_array_size(given); i++)
        if (!is_structural(json_array_get(given, i)))
            json_array_append(links, json_array_get(given, i));
    json_object_set_new(record, "links", links);
    free(self);
}
