#include "catalog/formats/footprint.h"

#include "catalog/geometry.h"
#include "catalog/json.h"
#include "index/geometry/shape.h"

#include <math.h>

enum {
    MAX_WKT_DEPTH = 16
};

json_t *gs_geojson(const char *type, json_t *coordinates)
{
    return json_pack("{ss so}", "type", type, "coordinates", coordinates);
}

json_t *gs_geojson_from_wkt(const char *wkt)
{
    /* GEOS recurses until the stack ends. */
    int depth = 0;
    for (const char *c = wkt; *c; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth > MAX_WKT_DEPTH)
            return NULL;
    }
    GEOSGeometry *shape = GEOSGeomFromWKT_r(gs_geos(), wkt);
    gs_buffer text = {0};
    json_t *geometry = shape && gs_geos_write_geojson(shape, &text)
                           ? json_loadb(text.data, text.size, 0, NULL)
                           : NULL;
    gs_buffer_free(&text);
    gs_geos_free(shape);
    return geometry;
}

/* Adds the far end of an edge, after a vertex halfway if it would otherwise be read as going the
 * short way round. */
static void add_edge(json_t *positions, double from_lon, double from_lat, double lon, double lat)
{
    double span_deg = fabs(lon - from_lon);
    if (span_deg > 180 && span_deg != 360)
        json_array_append_new(positions,
                              json_pack("[ff]", (from_lon + lon) / 2, (from_lat + lat) / 2));
    json_array_append_new(positions, json_pack("[ff]", lon, lat));
}

gs_status gs_footprint_of_box(double west_deg, double south_deg, double east_deg, double north_deg,
                              json_t **out, gs_error *err)
{
    if (south_deg > north_deg)
        return gs_fail(err, GS_BAD_INPUT, "the south of its box, %g, is north of its north, %g",
                       south_deg, north_deg);
    if (west_deg > east_deg)
        west_deg -= 360;
    json_t *path = json_pack("[[ff]]", west_deg, south_deg);
    add_edge(path, west_deg, south_deg, east_deg, south_deg);
    if (west_deg == east_deg && south_deg == north_deg) {
        json_array_remove(path, 1);
        *out = gs_geojson("MultiPoint", path);
        return GS_OK;
    }
    add_edge(path, east_deg, south_deg, east_deg, north_deg);
    if (west_deg == east_deg || south_deg == north_deg) {
        *out = gs_geojson("LineString", path);
        return GS_OK;
    }
    add_edge(path, east_deg, north_deg, west_deg, north_deg);
    add_edge(path, west_deg, north_deg, west_deg, south_deg);
    *out = gs_geojson("Polygon", json_pack("[o]", path));
    return GS_OK;
}

static json_t *positions_of(const GEOSGeometry *path)
{
    const GEOSCoordSequence *sequence = GEOSGeom_getCoordSeq_r(gs_geos(), path);
    json_t *positions = json_array();
    unsigned count = 0;
    double lon = 0, lat = 0;
    GEOSCoordSeq_getSize_r(gs_geos(), sequence, &count);
    for (unsigned i = 0; i < count; i++) {
        double from_lon = lon, from_lat = lat;
        GEOSCoordSeq_getXY_r(gs_geos(), sequence, i, &lon, &lat);
        add_edge(positions, i > 0 ? from_lon : lon, from_lat, lon, lat);
    }
    return positions;
}

static json_t *coordinates_of(const GEOSGeometry *shape)
{
    GEOSContextHandle_t geos = gs_geos();
    int type = GEOSGeomTypeId_r(geos, shape);
    if (type == GEOS_LINESTRING)
        return positions_of(shape);
    if (type == GEOS_POINT) {
        double lon = 0, lat = 0;
        GEOSGeomGetX_r(geos, shape, &lon);
        GEOSGeomGetY_r(geos, shape, &lat);
        return json_pack("[ff]", lon, lat);
    }
    json_t *parts = json_array();
    if (type == GEOS_POLYGON) {
        json_array_append_new(parts, positions_of(GEOSGetExteriorRing_r(geos, shape)));
        for (int i = 0; i < GEOSGetNumInteriorRings_r(geos, shape); i++)
            json_array_append_new(parts, positions_of(GEOSGetInteriorRingN_r(geos, shape, i)));
    } else {
        for (int i = 0; i < GEOSGetNumGeometries_r(geos, shape); i++)
            json_array_append_new(parts, coordinates_of(GEOSGetGeometryN_r(geos, shape, i)));
    }
    return parts;
}

static int from_west_to_east(const void *a, const void *b)
{
    double difference = ((const gs_box *)a)->west_deg - ((const gs_box *)b)->west_deg;
    return GS_COMPARE(difference, 0);
}

/* The box of a shape on both sides of the antimeridian leaves out the widest gap in it. */
static json_t *box_of(const GEOSGeometry *shape)
{
    gs_box box = gs_geos_bounds(shape);
    if (box.west_deg <= -GS_ANTIMERIDIAN_DEG && box.east_deg >= GS_ANTIMERIDIAN_DEG) {
        size_t count = (size_t)GEOSGetNumGeometries_r(gs_geos(), shape);
        gs_box *parts = gs_alloc(count, sizeof *parts);
        for (size_t i = 0; i < count; i++)
            parts[i] = gs_geos_bounds(GEOSGetGeometryN_r(gs_geos(), shape, (int)i));
        qsort(parts, count, sizeof *parts, from_west_to_east);
        double reached_deg = parts[0].east_deg, widest_deg = 0;
        for (size_t i = 1; i < count; i++) {
            if (parts[i].west_deg - reached_deg > widest_deg) {
                widest_deg = parts[i].west_deg - reached_deg;
                box.west_deg = parts[i].west_deg;
                box.east_deg = reached_deg;
            }
            reached_deg = fmax(reached_deg, parts[i].east_deg);
        }
        free(parts);
    }
    return json_pack("[ffff]", box.west_deg, box.south_deg, box.east_deg, box.north_deg);
}

static void write_shape(gs_bytes wkb, json_t **normal, json_t **box)
{
    GEOSContextHandle_t geos = gs_geos();
    GEOSGeometry *whole = gs_geos_read(wkb);
    GEOSOrientPolygons_r(geos, whole, false);
    const GEOSGeometry *shape = GEOSGeomTypeId_r(geos, whole) == GEOS_GEOMETRYCOLLECTION
                                    ? GEOSGetGeometryN_r(geos, whole, 0)
                                    : whole;
    char *type = GEOSGeomType_r(geos, shape);
    *normal = gs_geojson(type, coordinates_of(shape));
    *box = box_of(shape);
    GEOSFree_r(geos, type);
    gs_geos_free(whole);
}

/* A copy that is repaired at the antimeridian and has no other members, such as a "crs". */
static json_t *bare_copy(const json_t *geometry)
{
    json_t *coordinates = json_deep_copy(json_object_get(geometry, "coordinates"));
    gs_antimeridian_repair(coordinates);
    json_t *bare = json_pack("{sO* so*}", "type", json_object_get(geometry, "type"), "coordinates",
                             coordinates);
    const json_t *parts = json_object_get(geometry, "geometries");
    for (size_t i = 0; i < json_array_size(parts); i++)
        json_array_append_new(gs_json_ensure(bare, "geometries", json_array),
                              bare_copy(json_array_get(parts, i)));
    return bare;
}

gs_status gs_footprint_normalise(const json_t *geometry, json_t **normal, json_t **box,
                                 gs_error *err)
{
    *normal = json_null();
    *box = NULL;
    const json_t *coordinates = json_object_get(geometry, "coordinates");
    if (!geometry || json_is_null(geometry) ||
        (json_is_array(coordinates) && json_array_size(coordinates) == 0))
        return GS_OK;

    json_t *bare = bare_copy(geometry);
    char *text = json_dumps(bare, JSON_COMPACT);
    gs_buffer wkb = {0};
    gs_shape_report report;
    gs_status status = gs_shape_from_geojson_as(text, GS_EDGES_SHORT, &wkb, &report, err);
    if (status == GS_OK && report.empty)
        status = gs_fail(err, GS_BAD_INPUT, "it encloses nothing");
    if (status == GS_OK)
        write_shape(gs_buffer_bytes(&wkb), normal, box);
    gs_buffer_free(&wkb);
    free(text);
    json_decref(bare);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "its footprint");
}
