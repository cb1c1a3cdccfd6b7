#include "catalog/geometry.h"

#include "core/json.h"

bool gs_box_read(const json_t *numbers, gs_box *out)
{
    size_t count = json_array_size(numbers);
    double values[6];
    if (count != 4 && count != 6)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(numbers, i)))
            return false;
        values[i] = json_number_value(json_array_get(numbers, i));
    }
    *out = (gs_box){values[0], values[1], values[count / 2], values[count / 2 + 1]};
    return out->south_deg <= out->north_deg;
}

GEOSGeometry *gs_box_shape(gs_box box)
{
    if (box.west_deg > box.east_deg) {
        gs_geometries halves = {0};
        *gs_list_add(&halves) =
            gs_box_shape((gs_box){GS_MIN(box.west_deg, 180), box.south_deg, 180, box.north_deg});
        *gs_list_add(&halves) =
            gs_box_shape((gs_box){-180, box.south_deg, GS_MAX(box.east_deg, -180), box.north_deg});
        return gs_geos_collect(&halves, GEOS_GEOMETRYCOLLECTION);
    }
    if ((box.west_deg == box.east_deg) == (box.south_deg == box.north_deg))
        return GEOSGeom_createRectangle_r(gs_geos(), box.west_deg, box.south_deg, box.east_deg,
                                          box.north_deg);
    const double ends[] = {box.west_deg, box.south_deg, box.east_deg, box.north_deg};
    return GEOSGeom_createLineString_r(
        gs_geos(), GEOSCoordSeq_copyFromBuffer_r(gs_geos(), ends, 2, false, false));
}

/* ---- GeoJSON, by way of WKB: GEOS's own reader would need it as text, and is ten times slower */

enum {
    WKB_POINT = 1,
    WKB_MULTIPOINT = 4,
    WKB_COLLECTION = 7,
};

static void write_count(gs_buffer *wkb, size_t count)
{
    gs_buffer_append(wkb, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

static bool write_coordinates(gs_buffer *wkb, const json_t *list, size_t depth)
{
    if (depth == 0) {
        const json_t *lon = json_array_get(list, 0), *lat = json_array_get(list, 1);
        const double position[] = {json_number_value(lon), json_number_value(lat)};
        gs_buffer_append(wkb, position, sizeof position);
        return json_is_number(lon) && json_is_number(lat);
    }
    write_count(wkb, json_array_size(list));
    bool sound = json_is_array(list);
    for (size_t i = 0; sound && i < json_array_size(list); i++)
        sound = write_coordinates(wkb, json_array_get(list, i), depth - 1);
    return sound;
}

static bool write_geometry(gs_buffer *wkb, const json_t *geometry);

static bool write_typed(gs_buffer *wkb, size_t type, const json_t *list)
{
    gs_buffer_append(wkb, &(char){GEOS_WKB_NDR}, 1);
    write_count(wkb, type);
    if (type < WKB_MULTIPOINT)
        return write_coordinates(wkb, list, type - WKB_POINT);
    write_count(wkb, json_array_size(list));
    bool sound = json_is_array(list);
    for (size_t i = 0; sound && i < json_array_size(list); i++)
        sound = type == WKB_COLLECTION
                    ? write_geometry(wkb, json_array_get(list, i))
                    : write_typed(wkb, type - WKB_MULTIPOINT + WKB_POINT, json_array_get(list, i));
    return sound;
}

static bool write_geometry(gs_buffer *wkb, const json_t *geometry)
{
    static const char *const names[] = {
        "Point",           "LineString",   "Polygon",           "MultiPoint",
        "MultiLineString", "MultiPolygon", "GeometryCollection"};
    const char *name = gs_json_text_or_null(geometry, "type");
    for (size_t type = WKB_POINT; name && type <= WKB_COLLECTION; type++)
        if (strcmp(name, names[type - WKB_POINT]) == 0)
            return write_typed(
                wkb, type,
                json_object_get(geometry, type == WKB_COLLECTION ? "geometries" : "coordinates"));
    return false;
}

GEOSGeometry *gs_footprint_from_geojson(const json_t *geometry)
{
    gs_buffer wkb = {0};
    GEOSGeometry *shape =
        write_geometry(&wkb, geometry) ? gs_geos_read(gs_buffer_bytes(&wkb)) : NULL;
    gs_buffer_free(&wkb);
    return shape;
}
