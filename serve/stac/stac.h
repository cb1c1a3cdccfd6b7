/* The handlers of the STAC API, and what they share. Their context is a gs_catalog_context. */
#pragma once
#include "catalog/search/search.h"
#include "pipeline/catalog_context.h"
#include "serve/route.h"

#define GS_GEOJSON "application/geo+json"
#define GS_JSON "application/json"
#define GS_QUERYABLES_REL "http://www.opengis.net/def/rel/ogc/1.0/queryables"
#define GS_SCHEMA_JSON "application/schema+json"
#define GS_OPENAPI_JSON "application/vnd.oai.openapi+json;version=3.0"

gs_route_handler gs_stac_landing, gs_stac_conformance, gs_stac_queryables;
gs_route_handler gs_stac_items, gs_stac_collections, gs_stac_counts, gs_stac_similar,
    gs_stac_record, gs_stac_original, gs_stac_revision;
gs_route_handler gs_stac_create, gs_stac_update, gs_stac_delete;
gs_route_handler gs_stac_restrict, gs_stac_restrictions, gs_stac_grants, gs_stac_request_grant,
    gs_stac_decide_grant;
gs_route_handler gs_stac_searches, gs_stac_save_search;

static inline gs_catalog *gs_stac_catalog(void *context)
{
    return ((gs_catalog_context *)context)->catalog;
}

/* Replies with {name: list}, taking `list`, if `status` is GS_OK. Returns `status`. */
gs_status gs_stac_reply_list(gs_request *request, gs_status status, const char *name, json_t *list);

/* Replies with an OpenAPI document that describes `routes`. */
gs_status gs_stac_reply_openapi(gs_request *request, const gs_route *routes);

gs_viewer gs_stac_viewer(const gs_request *request);

/* The Item or the Collection that the path names. */
gs_catalog_key gs_stac_key(const gs_request *request);

/* The URL of a Collection or an Item, or of the API's root if the key has no id. The caller frees
 * it. */
char *gs_stac_url(const gs_request *request, gs_catalog_key key);

/* Adds a link to `base`, or if that is NULL to the API's root, with `path` after it. */
json_t *gs_stac_add_link(json_t *links, const gs_request *request, const char *rel,
                         const char *type, const char *base, const char *path);

/* Gives a record the links that place it in this API, instead of those that it came with. */
void gs_stac_link_record(const gs_request *request, json_t *record);
