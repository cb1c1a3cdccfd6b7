#include "catalog/record.h"
#include "catalog/store/provenance.h"
#include "io/http.h"
#include "serve/stac/stac.h"

enum {
    DEFAULT_SIMILAR = 10
};

/* The caller releases `*out` whatever the result. */
static gs_status read_parameters(gs_request *request, json_t **out, gs_error *err)
{
    json_t *body = NULL;
    gs_status status =
        gs_request_method_is(request, "POST") ? gs_request_json(request, &body, err) : GS_OK;
    *out = body ? json_copy(body) : json_object();
    const gs_http_parameters *query = gs_request_parameters(request);
    for (size_t i = 0; status == GS_OK && i < query->count; i++)
        status = gs_search_set(*out, query->items[i].name, query->items[i].value, err);
    return status;
}

/* With the request's query, and with another token if there is one. */
static void link_page(json_t *links, const gs_request *request, const char *type, const char *url,
                      const json_t *parameters, const char *token)
{
    bool is_post = gs_request_method_is(request, "POST");
    const gs_http_parameters *given = gs_request_parameters(request);
    gs_buffer query = {0};
    for (size_t i = 0; !is_post && i <= given->count; i++) {
        const char *name = i < given->count ? given->items[i].name : "token",
                   *value = i < given->count ? given->items[i].value : token;
        if (!value || (token && i < given->count && strcmp(name, "token") == 0))
            continue;
        gs_buffer_printf(&query, "%c%s=", query.size > 0 ? '&' : '?', name);
        gs_http_append_escaped(&query, gs_bytes_of(value));
    }
    json_t *link = gs_stac_add_link(links, request, token ? "next" : "self", type, url,
                                    gs_buffer_text(&query));
    if (token)
        gs_json_set_text(link, "method", is_post ? "POST" : "GET");
    if (token && is_post) {
        json_t *body = json_copy((json_t *)parameters);
        gs_json_set_text(body, "token", token);
        json_object_set_new(link, "body", body);
    }
    gs_buffer_free(&query);
}

static gs_status reply_page(gs_request *request, const gs_search *search, const char *url,
                            const gs_search_page *page)
{
    const char *type = search->of_collections ? GS_JSON : GS_GEOJSON;
    json_t *records = json_array(), *links = json_array();
    for (size_t i = 0; i < json_array_size(page->records); i++) {
        json_t *record = json_array_get(page->records, i);
        gs_stac_link_record(request, record);
        json_array_append_new(records, gs_search_fields(search->parameters, record));
    }
    gs_stac_add_link(links, request, "root", GS_JSON, NULL, "");
    link_page(links, request, type, url, search->parameters, NULL);
    if (page->token)
        link_page(links, request, type, url, search->parameters, page->token);
    if (gs_request_segment(request, "collection")) {
        char *parent =
            gs_stac_url(request, (gs_catalog_key){GS_COLLECTION, NULL,
                                                  gs_request_segment(request, "collection")});
        gs_stac_add_link(links, request, "collection", GS_JSON, parent, "");
        free(parent);
    }
    json_t *count = json_integer((json_int_t)json_array_size(records));
    bool is_whole = !page->token && !gs_json_text_or_null(search->parameters, "token");
    return gs_reply_json(request, 200, type,
                         json_pack("{s:s*, s:o, s:o, s:O*, s:o}", "type",
                                   search->of_collections ? NULL : "FeatureCollection",
                                   search->of_collections ? "collections" : "features", records,
                                   "links", links, "numberMatched", is_whole ? count : NULL,
                                   "numberReturned", count));
}

static gs_status answer(gs_catalog *catalog, gs_request *request, bool of_collections,
                        gs_error *err)
{
    gs_catalog_key within = gs_stac_key(request);
    json_t *parameters, *collection = NULL;
    gs_search_page page = {0};
    gs_status status = read_parameters(request, &parameters, err);
    if (status == GS_OK && within.id) {
        status = gs_catalog_get(catalog, within, &collection, NULL, err);
        json_object_set_new(parameters, "collections", json_pack("[s]", within.id));
    }
    gs_search search = {parameters, gs_stac_viewer(request), .of_collections = of_collections};
    if (status == GS_OK)
        status = gs_catalog_search(catalog, &search, &page, err);
    if (status == GS_OK) {
        const char *last = within.id ? "items" : of_collections ? "collections" : "search";
        char *base = gs_stac_url(request, within), *url = gs_format("%s/%s", base, last);
        reply_page(request, &search, url, &page);
        free(url);
        free(base);
    }
    gs_search_page_free(&page);
    json_decref(collection);
    json_decref(parameters);
    return status;
}

gs_status gs_stac_items(void *context, gs_request *request, gs_error *err)
{
    return answer(gs_stac_catalog(context), request, false, err);
}

gs_status gs_stac_collections(void *context, gs_request *request, gs_error *err)
{
    return answer(gs_stac_catalog(context), request, true, err);
}

gs_status gs_stac_counts(void *context, gs_request *request, gs_error *err)
{
    json_t *parameters, *counts = NULL;
    gs_status status = read_parameters(request, &parameters, err);
    gs_search search = {.parameters = parameters, .viewer = gs_stac_viewer(request)};
    if (status == GS_OK)
        status = gs_catalog_count(gs_stac_catalog(context), &search, &counts, err);
    json_decref(parameters);
    return status == GS_OK ? gs_reply_json(request, 200, NULL, counts) : status;
}

gs_status gs_stac_similar(void *context, gs_request *request, gs_error *err)
{
    const char *limit = gs_request_parameter(request, "limit");
    long count = limit ? strtol(limit, NULL, 10) : DEFAULT_SIMILAR;
    if (count <= 0)
        return gs_fail(err, GS_BAD_INPUT, "limit must be a whole number above 0");
    json_t *items;
    gs_status status = gs_catalog_similar(gs_stac_catalog(context), gs_stac_viewer(request),
                                          gs_stac_key(request), (size_t)count, &items, err);
    if (status != GS_OK)
        return status;
    for (size_t i = 0; i < json_array_size(items); i++)
        gs_stac_link_record(request, json_array_get(items, i));
    return gs_reply_json(request, 200, GS_GEOJSON,
                         json_pack("{s:s, s:o}", "type", "FeatureCollection", "features", items));
}

gs_status gs_stac_record(void *context, gs_request *request, gs_error *err)
{
    json_t *record;
    gs_catalog_key key = gs_stac_key(request);
    gs_status status =
        gs_access_get(gs_stac_catalog(context), gs_stac_viewer(request), key, &record, err);
    if (status != GS_OK)
        return status;
    gs_stac_link_record(request, record);
    return gs_reply_json(request, 200, key.collection ? GS_GEOJSON : GS_JSON, record);
}

gs_status gs_stac_original(void *context, gs_request *request, gs_error *err)
{
    gs_catalog_key key = gs_stac_key(request);
    gs_buffer original = {0};
    json_t *hidden = NULL;
    gs_status status = gs_catalog_original(gs_stac_catalog(context), key, &original, err);
    if (status == GS_OK)
        status = gs_access_hidden(gs_stac_catalog(context), gs_stac_viewer(request), &hidden, err);
    if (status == GS_OK && json_object_get(hidden, key.collection)) {
        gs_reply_error(request, 403,
                       "the collection is restricted; ask for access at /stac/grants");
    } else if (status == GS_OK) {
        /* A provider's XML must not be rendered as a page of ours. */
        gs_reply_header(request, "Content-Disposition", "attachment");
        gs_reply_bytes(request, 200, "application/octet-stream", &original);
    }
    json_decref(hidden);
    gs_buffer_free(&original);
    return status;
}

gs_status gs_stac_revision(void *context, gs_request *request, gs_error *err)
{
    int64_t revision;
    gs_status status = gs_catalog_revision(gs_stac_catalog(context), &revision, err);
    if (status != GS_OK)
        return status;
    return gs_reply_json(request, 200, NULL, json_pack("{s:I}", "revision", (json_int_t)revision));
}
