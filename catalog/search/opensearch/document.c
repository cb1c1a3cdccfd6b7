#include "catalog/search/opensearch/document.h"

#include "catalog/formats/stac.h"
#include "catalog/search/opensearch/properties.h"
#include "io/base64.h"

#include <math.h>

enum {
    MAX_STORED_BYTES = 128 << 10, /* which bounds a reply of many hits */
    MAX_TALLY_BYTES = 8000,       /* Lucene refuses a term of 32 kB */
    MAX_WORDS_BYTES = 16 << 20,   /* OpenSearch refuses a string of 50 MB */
};

/* The order of the index is the usual order of a page, so such a search stops at the page's end. */
static const char definition[] =
    "{'settings': {'index.sort.field': ['time_us', 'id', 'collection'],"
    "              'index.sort.order': ['desc', 'asc', 'asc']},"
    " 'mappings': {'dynamic': 'strict',"
    "  '_source': {'excludes': ['terms', 'values', 'order', 'west', 'south', 'east', 'north',"
    "                           'lon', 'lat']},"
    "  'properties': {"
    "   'kind': {'type': 'keyword'}, 'collection': {'type': 'keyword'},"
    "   'id': {'type': 'keyword', 'ignore_above': 8000},"
    "   'revision': {'type': 'long'}, 'deleted': {'type': 'boolean'},"
    "   'stored': {'type': 'object', 'enabled': false},"
    "   'time_us': {'type': 'long'}, 'start_us': {'type': 'long'}, 'end_us': {'type': 'long'},"
    "   'cloud_cover': {'type': 'double'}, 'tally': {'type': 'keyword', 'index': false},"
    "   'terms': {'type': 'text', 'analyzer': 'whitespace', 'norms': false},"
    "   'west': {'type': 'double'}, 'south': {'type': 'double'},"
    "   'east': {'type': 'double'}, 'north': {'type': 'double'},"
    "   'lon': {'type': 'double'}, 'lat': {'type': 'double'},"
    "   'values': {'type': 'keyword', 'doc_values': false}}}}";

json_t *gs_document_index_definition(void)
{
    char text[sizeof definition];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(definition[i] == '\'' ? '"' : definition[i]);
    json_t *parsed = json_loads(text, 0, NULL);
    json_object_set_new(json_object_get(json_object_get(parsed, "mappings"), "properties"), "order",
                        gs_properties_order_mapping());
    return parsed;
}

/* A key may be longer than an id can be, and a provider must not be able to make two collide. */
gs_hex_digest gs_document_id(gs_bytes kind, gs_bytes collection, gs_bytes id)
{
    const gs_bytes parts[] = {kind, collection, id};
    gs_buffer key = {0};
    for (size_t i = 0; i < GS_COUNT(parts); i++) {
        gs_buffer_append(&key, parts[i].data, parts[i].size);
        gs_buffer_append(&key, "", 1);
    }
    gs_hex_digest digest = gs_sha256(gs_buffer_bytes(&key));
    gs_buffer_free(&key);
    digest.hex[32] = '\0';
    return digest;
}

/* ---- What is read back ---- */

static void set_bytes(json_t *object, const char *key, gs_bytes text)
{
    json_object_set_new_nocheck(object, key, json_stringn_nocheck(text.data, text.size));
}

static void set_tally(json_t *source, const gs_batch *rows, size_t row)
{
    gs_buffer scratch = {0}, text = {0};
    gs_bytes values[GS_TALLY_VALUES];
    gs_tally_of_row(rows, row, &scratch, values);
    json_t *list = json_array();
    for (size_t i = 0; i < GS_TALLY_VALUES; i++)
        json_array_append_new(list, json_stringn_nocheck(values[i].data, values[i].size));
    gs_json_append(&text, list);
    set_bytes(source, "tally", gs_buffer_bytes(&text));
    json_decref(list);
    gs_buffer_free(&text);
    gs_buffer_free(&scratch);
}

json_t *gs_document_source_of_row(const gs_batch *rows, size_t row)
{
    gs_entry entry = gs_entry_of_row(rows, row);
    json_t *stored = json_pack("{s:I}", "revised_us", (json_int_t)entry.revised_us),
           *source = json_pack("{s:I, s:b, s:o}", "revision", (json_int_t)entry.revision, "deleted",
                               entry.is_deleted, "stored", stored);
    set_bytes(source, "kind", entry.kind);
    set_bytes(source, "collection", entry.collection);
    set_bytes(source, "id", entry.id);
    if (!entry.is_deleted)
        set_bytes(stored, "document", entry.document);
    if (entry.is_deleted || !entry.is_record)
        return source;

    gs_json_set_int(source, "time_us", entry.time_us);
    gs_json_set_int(source, "start_us", entry.start_us);
    gs_json_set_int(source, "end_us", entry.end_us);
    json_object_set_new(source, "cloud_cover", gs_comparable_real(entry.cloud_cover));
    set_tally(source, rows, row);
    gs_buffer text = {0};
    if (entry.geometry.size > 0) {
        gs_base64_encode(&text, entry.geometry);
        set_bytes(stored, "geometry", gs_buffer_bytes(&text));
    }
    gs_buffer_free(&text);
    return source;
}

gs_entry gs_document_entry(const json_t *source, gs_buffer *wkb)
{
    const json_t *stored = json_object_get(source, "stored"),
                 *cloud_cover = json_object_get(source, "cloud_cover");
    gs_entry entry = {
        .collection = gs_json_bytes(json_object_get(source, "collection")),
        .id = gs_json_bytes(json_object_get(source, "id")),
        .revision = gs_json_int(source, "revision"),
        .revised_us = gs_json_int(stored, "revised_us"),
        .is_deleted = json_is_true(json_object_get(source, "deleted")),
        .document = gs_json_bytes(json_object_get(stored, "document")),
        .time_us = gs_json_int(source, "time_us"),
        .start_us = gs_json_int(source, "start_us"),
        .end_us = gs_json_int(source, "end_us"),
        .cloud_cover = cloud_cover ? json_number_value(cloud_cover) : NAN,
    };
    if (wkb && json_object_get(stored, "geometry")) {
        wkb->size = 0;
        gs_base64_decode(wkb, gs_json_bytes(json_object_get(stored, "geometry")));
        entry.geometry = gs_buffer_bytes(wkb);
    }
    return entry;
}

bool gs_document_is_partial(const json_t *source)
{
    return json_object_get(json_object_get(source, "stored"), "is_partial");
}

static void leave_out_large_parts(json_t *document, const gs_entry *entry)
{
    json_t *stored = json_object_get(document, "stored");
    bool has_long_tally = json_string_length(json_object_get(document, "tally")) > MAX_TALLY_BYTES;
    if (!has_long_tally && entry->document.size <= MAX_STORED_BYTES)
        return;
    if (has_long_tally)
        json_object_del(document, "tally");
    json_object_del(stored, "document");
    json_object_del(stored, "geometry");
    json_object_set_new(stored, "is_partial", json_true());
}

/* ---- What is only searched ---- */

static void set_terms(json_t *document, const gs_batch *rows, size_t row, gs_words *words)
{
    gs_record_terms terms = {0};
    gs_terms_of_row(rows, row, words, &terms);
    gs_bytes kept = gs_utf8_start(gs_buffer_bytes(&terms.words), MAX_WORDS_BYTES);
    gs_buffer_append(&terms.others, kept.data, kept.size);
    set_bytes(document, "terms", gs_buffer_bytes(&terms.others));
    gs_record_terms_free(&terms);
}

/* False if the shape is empty. */
static bool find_vertex(const GEOSGeometry *shape, gs_position *out)
{
    GEOSContextHandle_t geos = gs_geos();
    if (GEOSisEmpty_r(geos, shape))
        return false;
    int type = GEOSGeomTypeId_r(geos, shape);
    if (type == GEOS_POLYGON)
        return find_vertex(GEOSGetExteriorRing_r(geos, shape), out);
    if (type < GEOS_MULTIPOINT)
        return GEOSCoordSeq_getXY_r(geos, GEOSGeom_getCoordSeq_r(geos, shape), 0, &out->lon_deg,
                                    &out->lat_deg);
    for (int i = 0; i < GEOSGetNumGeometries_r(geos, shape); i++)
        if (find_vertex(GEOSGetGeometryN_r(geos, shape, i), out))
            return true;
    return false;
}

static void set_place(json_t *document, gs_bytes wkb)
{
    GEOSGeometry *footprint = wkb.size > 0 ? gs_geos_read(wkb) : NULL;
    gs_position vertex;
    if (footprint && find_vertex(footprint, &vertex)) {
        gs_box box = gs_geos_bounds(footprint);
        json_object_set_new(document, "west", gs_comparable_real(box.west_deg));
        json_object_set_new(document, "south", gs_comparable_real(box.south_deg));
        json_object_set_new(document, "east", gs_comparable_real(box.east_deg));
        json_object_set_new(document, "north", gs_comparable_real(box.north_deg));
        json_object_set_new(document, "lon", gs_comparable_real(vertex.lon_deg));
        json_object_set_new(document, "lat", gs_comparable_real(vertex.lat_deg));
    }
    gs_geos_free(footprint);
}

json_t *gs_document_of_row(const gs_batch *rows, size_t row, gs_words *words)
{
    gs_entry entry = gs_entry_of_row(rows, row);
    json_t *document = gs_document_source_of_row(rows, row);
    leave_out_large_parts(document, &entry);
    if (entry.is_deleted || !entry.is_record)
        return document;
    set_terms(document, rows, row, words);
    set_place(document, entry.geometry);
    json_t *record = gs_json_parse(entry.document);
    gs_properties_index(gs_stac_fields(record), document);
    json_decref(record);
    return document;
}
