/* Layers as GeoJSON, and the search for a place by its name. */
#include "core/clock.h"
#include "core/value_text.h"
#include "index/geometry/geos.h"
#include "serve/services.h"
#include "serve/tables.h"

#include <unicode/usearch.h>
#include <unicode/ustring.h>

enum {
    PIXELS_ACROSS = 3000, /* detail finer than this share of the box is dropped */
    MAX_MATCHES = 20,
    MAX_NAME_UNITS = 256,
};

static void append_geometry(gs_buffer *out, gs_bytes wkb, gs_box box)
{
    GEOSContextHandle_t geos = gs_geos();
    GEOSGeometry *whole = gs_geos_read(wkb), *clipped = NULL;
    if (box.west_deg < box.east_deg)
        clipped =
            GEOSClipByRect_r(geos, whole, box.west_deg, box.south_deg, box.east_deg, box.north_deg);
    const GEOSGeometry *seen = clipped ? clipped : whole;
    GEOSGeometry *simple = GEOSSimplify_r(geos, seen, gs_viewport_size_deg(box) / PIXELS_ACROSS);
    /* What is smaller than the tolerance would vanish. */
    if (!gs_geos_write_geojson(simple && !GEOSisEmpty_r(geos, simple) ? simple : seen, out))
        gs_buffer_printf(out, "null");
    gs_geos_free(simple);
    gs_geos_free(clipped);
    gs_geos_free(whole);
}

static void append_label(gs_buffer *out, const gs_layer_features *features, size_t i)
{
    gs_buffer_printf(out, "\"id\":");
    gs_value_append_json(out, &features->ids, i);
    gs_buffer_printf(out, ",\"name\":");
    gs_value_append_json(out, &features->names, i);
}

/* With `only_id`, that feature alone, at the detail that suits its own size. */
static void append_features(gs_buffer *out, const gs_layer_features *features, gs_box box,
                            const char *only_id)
{
    gs_buffer scratch = {0};
    const char *separator = "";
    for (size_t i = 0; i < features->versions.count; i++) {
        if (only_id &&
            !gs_bytes_equal(gs_value_text(&features->ids, i, &scratch), gs_bytes_of(only_id)))
            continue;
        gs_buffer_printf(out, "%s{\"type\":\"Feature\",\"properties\":{", separator);
        append_label(out, features, i);
        gs_buffer_printf(out, "},\"geometry\":");
        append_geometry(out,
                        gs_layer_version_at(features->layer, features->versions.items[i]).shape,
                        only_id ? features->boxes.items[i] : box);
        gs_buffer_printf(out, "}");
        separator = ",";
    }
    gs_buffer_free(&scratch);
}

static gs_status read_box(const char *text, gs_box *out, gs_error *err)
{
    if (!text)
        return gs_viewport_from_json(NULL, out, err);
    char *array = gs_format("[%s]", text);
    json_t *json = json_loads(array, 0, NULL);
    gs_status status = gs_viewport_from_json(json ? json : json_null(), out, err);
    json_decref(json);
    free(array);
    return status;
}

static gs_status get_layer(void *context, gs_request *request, gs_error *err)
{
    const gs_tables *tables = context;
    const char *id = gs_request_parameter(request, "id"), *at = gs_request_parameter(request, "at");
    int64_t time_us = gs_now_us();
    if (at && !gs_timestamp_parse(gs_bytes_of(at), &time_us))
        return gs_fail(err, GS_BAD_INPUT, "at is a time such as 2025-06-01T00:00:00Z");
    gs_box box;
    gs_layer_features features = {0};
    gs_status status = read_box(gs_request_parameter(request, "bbox"), &box, err);
    if (status == GS_OK)
        status = gs_layer_cache_find(tables->layers, gs_request_segment(request, "layer"), box,
                                     time_us, &features, err);
    if (status == GS_OK) {
        bool too_many = !id && features.versions.count > GS_MAX_MAP_FEATURES;
        gs_buffer body = {0};
        gs_buffer_printf(&body, "{\"type\":\"FeatureCollection\",\"too_many\":%s,\"features\":[",
                         too_many ? "true" : "false");
        if (!too_many)
            append_features(&body, &features, box, id);
        gs_buffer_printf(&body, "]}");
        gs_reply_bytes(request, 200, "application/geo+json", &body);
    }
    gs_layer_features_free(&features);
    return status;
}

/* Where `search`'s pattern first occurs in a name, or USEARCH_DONE. */
static int32_t find_in(UStringSearch *search, gs_bytes name)
{
    UChar units[MAX_NAME_UNITS];
    int32_t count = 0;
    UErrorCode fault = U_ZERO_ERROR;
    u_strFromUTF8(units, MAX_NAME_UNITS, &count, name.data, (int32_t)name.size, &fault);
    usearch_setText(search, units, count, &fault);
    return U_SUCCESS(fault) ? usearch_first(search, &fault) : USEARCH_DONE;
}

typedef struct {
    gs_buffer json;
    size_t count;
} matches;

/* `found[0]` gets the names that begin with the pattern, and `found[1]` the others that hold it. */
static void match_names(UStringSearch *search, const char *layer, const gs_layer_features *features,
                        matches found[2])
{
    gs_buffer scratch = {0};
    for (size_t i = 0; i < features->versions.count && found[0].count < MAX_MATCHES; i++) {
        int32_t at = gs_column_is_null(&features->names, i)
                         ? USEARCH_DONE
                         : find_in(search, gs_value_text(&features->names, i, &scratch));
        matches *list = &found[at > 0];
        if (at == USEARCH_DONE || list->count == MAX_MATCHES)
            continue;
        gs_box box = features->boxes.items[i];
        gs_buffer_printf(&list->json, "%s{\"layer\":", list->count++ ? "," : "");
        gs_value_append_json_string(&list->json, gs_bytes_of(layer));
        gs_buffer_printf(&list->json, ",\"bbox\":[%.7f,%.7f,%.7f,%.7f],", box.west_deg,
                         box.south_deg, box.east_deg, box.north_deg);
        append_label(&list->json, features, i);
        gs_buffer_printf(&list->json, "}");
    }
    gs_buffer_free(&scratch);
}

static gs_status get_places(void *context, gs_request *request, gs_error *err)
{
    const gs_tables *tables = context;
    const gs_enrich_options *enrich = &tables->table_context.settings->enrich;
    const char *text = gs_request_parameter(request, "q");
    UChar pattern[MAX_NAME_UNITS];
    int32_t count = 0;
    UErrorCode fault = U_ZERO_ERROR;
    u_strFromUTF8(pattern, MAX_NAME_UNITS, &count, text ? text : "", -1, &fault);
    UStringSearch *search = usearch_open(pattern, count, u" ", 1, "root", NULL, &fault);
    if (U_FAILURE(fault))
        return gs_fail(err, GS_BAD_INPUT, "q is a name, or part of one, of up to %d characters",
                       MAX_NAME_UNITS);
    /* Neither letter case nor accents count. */
    ucol_setStrength(usearch_getCollator(search), UCOL_PRIMARY);
    usearch_reset(search);

    matches found[2] = {0};
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < enrich->layer_count; i++) {
        gs_layer_features features;
        const char *layer = enrich->layers[i].name;
        status = gs_layer_cache_find(tables->layers, layer, GS_WORLD, gs_now_us(), &features, err);
        match_names(search, layer, &features, found);
        gs_layer_features_free(&features);
    }
    usearch_close(search);
    gs_buffer body = {0};
    gs_buffer_printf(&body, "[%s%s%s]", gs_buffer_text(&found[0].json),
                     found[0].count && found[1].count ? "," : "", gs_buffer_text(&found[1].json));
    gs_buffer_free(&found[0].json);
    gs_buffer_free(&found[1].json);
    gs_reply_bytes(request, 200, "application/json", &body);
    return status;
}

const gs_service gs_layers_service = {
    .routes =
        (const gs_route[]){
            {"GET", "/api/layers/{layer}", GS_READ, get_layer},
            {"GET", "/api/places", GS_READ, get_places},
            {0},
        },
    .base = &gs_tables_service,
};
