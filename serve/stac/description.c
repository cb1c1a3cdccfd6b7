/* The STAC API's landing page, conformance classes, queryables and OpenAPI document. */
#include "catalog/formats/stac.h"
#include "serve/stac/stac.h"

#include <ctype.h>

#define STAC "https://api.stacspec.org/v1.0.0/"
#define STAC_CANDIDATE "https://api.stacspec.org/v1.0.0-rc.1/"
#define OGC "http://www.opengis.net/spec/"
#define TITLE "geosluice catalog"

static json_t *conformance_classes(void)
{
    static const char *const classes[] = {
        STAC "core",
        STAC "collections",
        STAC "collections/extensions/transaction",
        STAC "ogcapi-features",
        STAC "ogcapi-features#fields",
        STAC "ogcapi-features#filter",
        STAC "ogcapi-features#sort",
        STAC "ogcapi-features/extensions/transaction",
        STAC "item-search",
        STAC "item-search#fields",
        STAC "item-search#filter",
        STAC "item-search#sort",
        STAC_CANDIDATE "ogcapi-features#free-text",
        STAC_CANDIDATE "item-search#free-text",
        STAC_CANDIDATE "collection-search",
        STAC_CANDIDATE "collection-search#fields",
        STAC_CANDIDATE "collection-search#filter",
        STAC_CANDIDATE "collection-search#free-text",
        STAC_CANDIDATE "collection-search#sort",
        OGC "ogcapi-common-2/1.0/conf/simple-query",
        OGC "ogcapi-features-1/1.0/conf/core",
        OGC "ogcapi-features-1/1.0/conf/geojson",
        OGC "ogcapi-features-1/1.0/conf/oas30",
        OGC "ogcapi-features-3/1.0/conf/filter",
        OGC "ogcapi-features-3/1.0/conf/features-filter",
        OGC "cql2/1.0/conf/cql2-text",
        OGC "cql2/1.0/conf/cql2-json",
        OGC "cql2/1.0/conf/basic-cql2",
        OGC "cql2/1.0/conf/advanced-comparison-operators",
        OGC "cql2/1.0/conf/case-insensitive-comparison",
        OGC "cql2/1.0/conf/basic-spatial-functions",
        OGC "cql2/1.0/conf/basic-spatial-operators", /* its name in the drafts */
    };
    json_t *list = json_array();
    for (size_t i = 0; i < GS_COUNT(classes); i++)
        json_array_append_new(list, json_string(classes[i]));
    return list;
}

gs_status gs_stac_conformance(void *context, gs_request *request, gs_error *err)
{
    (void)context, (void)err;
    return gs_reply_json(request, 200, NULL,
                         json_pack("{s:o}", "conformsTo", conformance_classes()));
}

gs_status gs_stac_landing(void *context, gs_request *request, gs_error *err)
{
    static const struct {
        const char *rel, *type, *path, *method;
    } targets[] = {
        {"self", GS_JSON, "", NULL},
        {"root", GS_JSON, "", NULL},
        {"service-desc", GS_OPENAPI_JSON, "/api", NULL},
        {"conformance", GS_JSON, "/conformance", NULL},
        {"data", GS_JSON, "/collections", NULL},
        {"search", GS_GEOJSON, "/search", "GET"},
        {"search", GS_GEOJSON, "/search", "POST"},
        {GS_QUERYABLES_REL, GS_SCHEMA_JSON, "/queryables", NULL},
    };
    gs_search_page page;
    gs_status status = gs_catalog_search(gs_stac_catalog(context),
                                         &(gs_search){.of_collections = true}, &page, err);
    json_t *links = json_array();
    for (size_t i = 0; i < GS_COUNT(targets); i++) {
        json_t *link = gs_stac_add_link(links, request, targets[i].rel, targets[i].type, NULL,
                                        targets[i].path);
        if (targets[i].method)
            gs_json_set_text(link, "method", targets[i].method);
    }
    for (size_t i = 0; i < json_array_size(page.records); i++) {
        char *url = gs_stac_url(request, gs_record_key(json_array_get(page.records, i)));
        gs_stac_add_link(links, request, "child", GS_JSON, url, "");
        free(url);
    }
    gs_search_page_free(&page);
    if (status == GS_OK)
        gs_reply_json(request, 200, NULL,
                      json_pack("{s:s, s:s, s:s, s:s, s:s, s:o, s:O}", "type", "Catalog",
                                "stac_version", GS_STAC_VERSION, "id", "geosluice", "title", TITLE,
                                "description",
                                "Remote-sensing records, searchable by text, place and time",
                                "conformsTo", conformance_classes(), "links", links));
    json_decref(links);
    return status;
}

gs_status gs_stac_queryables(void *context, gs_request *request, gs_error *err)
{
    static const char *const known[][4] = {
        {"id", "Id", "string"},
        {"collection", "Collection", "string"},
        {"geometry", "Footprint", "object", "geometry-any"},
        {"datetime", "Time, or else the start", "string", "date-time"},
        {"start_datetime", "Start", "string", "date-time"},
        {"end_datetime", "End", "string", "date-time"},
        {"title", "Title", "string"},
        {"platform", "Platform", "string"},
        {"instruments", "Any of its instruments", "string"},
        {"keywords", "Any of its keywords", "string"},
        {"constellation", "Constellation", "string"},
        {"processing:level", "Processing level", "string"},
        {"eo:cloud_cover", "Cloud cover, in percent", "number"},
    };
    gs_catalog_key key = gs_stac_key(request);
    json_t *collection = NULL;
    gs_status status =
        key.id ? gs_catalog_get(gs_stac_catalog(context), key, &collection, NULL, err) : GS_OK;
    json_decref(collection);
    if (status != GS_OK)
        return status;
    json_t *properties = json_object();
    for (size_t i = 0; i < GS_COUNT(known); i++)
        json_object_set_new(properties, known[i][0],
                            json_pack("{s:s, s:s, s:s*}", "title", known[i][1], "type", known[i][2],
                                      "format", known[i][3]));
    char *base = gs_stac_url(request, key);
    gs_reply_json(request, 200, GS_SCHEMA_JSON,
                  json_pack("{s:s, s:s+, s:s, s:o, s:b}", "$schema",
                            "https://json-schema.org/draft/2019-09/schema", "$id", base,
                            "/queryables", "type", "object", "properties", properties,
                            "additionalProperties", true));
    free(base);
    return GS_OK;
}

/* ---- OpenAPI, from the table of routes ---- */

static void add_parameter(json_t *list, const char *name, size_t size, const char *place)
{
    json_array_append_new(list, json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", name, size, "in",
                                          place, "required", strcmp(place, "path") == 0, "schema",
                                          "type", "string"));
}

static json_t *describe(const gs_route *route)
{
    json_t *parameters = json_array();
    for (const char *name = route->path; (name = strchr(name, '{')); name++)
        add_parameter(parameters, name + 1, strcspn(name + 1, "}"), "path");
    bool searches = route->handle == gs_stac_items || route->handle == gs_stac_counts ||
                    route->handle == gs_stac_collections;
    for (const char *const *name = gs_search_parameters; searches && *route->method == 'G' && *name;
         name++)
        add_parameter(parameters, *name, strlen(*name), "query");
    json_t *body = *route->method == 'P' ? json_pack("{s:{s:{s:{s:s}}}}", "content", GS_JSON,
                                                     "schema", "type", "object")
                                         : NULL;
    return json_pack("{s:o, s:o*, s:{s:{s:s}, s:{s:s}}}", "parameters", parameters, "requestBody",
                     body, "responses", "2XX", "description", "Success", "default", "description",
                     "An error, as its code and description");
}

gs_status gs_stac_reply_openapi(gs_request *request, const gs_route *routes)
{
    json_t *paths = json_object();
    for (const gs_route *route = routes; route->method; route++) {
        char method[8] = "";
        for (size_t i = 0; route->method[i]; i++)
            method[i] = (char)tolower(route->method[i]);
        json_object_set_new(gs_json_ensure(paths, route->path, json_object), method,
                            describe(route));
    }
    return gs_reply_json(request, 200, GS_OPENAPI_JSON,
                         json_pack("{s:s, s:{s:s, s:s}, s:[{s:s}], s:o}", "openapi", "3.0.3",
                                   "info", "title", TITLE, "version", GS_STAC_VERSION, "servers",
                                   "url", gs_request_origin(request), "paths", paths));
}
