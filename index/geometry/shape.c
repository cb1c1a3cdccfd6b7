/* GDAL parses, since it accepts the broken rings that GEOS cannot even hold; GEOS repairs. */
#include "index/geometry/shape.h"

#include "index/geometry/antimeridian.h"
#include "index/geometry/gdal_shape.h"

#include <math.h>
#include <stdio.h>

/* Rounding puts some files' poles a little beyond 90 degrees. */
#define POLE_TOLERANCE_DEG 0.01

typedef struct {
    gs_geometries points, lines, polygons;
    size_t vertices;
    gs_edge_rule rule;
    gs_shape_report *report;
    gs_error *err;
} shape_parts;

static void note_repair(shape_parts *shape, const char *reason)
{
    if (!shape->report->repair[0])
        snprintf(shape->report->repair, sizeof shape->report->repair, "%s", reason);
}

/* The caller frees `path`, even on failure. */
static gs_status read_path(shape_parts *shape, OGRGeometryH source, gs_path *path)
{
    size_t count = (size_t)OGR_G_GetPointCount(source);
    shape->vertices += count;
    if (shape->vertices > GS_MAX_SHAPE_VERTICES)
        return gs_fail(shape->err, GS_BAD_INPUT,
                       "it has more than %d million vertices; simplify or split it",
                       GS_MAX_SHAPE_VERTICES / 1000000);
    *path = (gs_path){gs_alloc(count + 1, sizeof(gs_position)), count, count + 1};
    OGR_G_GetPoints(source, &path->items->lon_deg, sizeof(gs_position), &path->items->lat_deg,
                    sizeof(gs_position), NULL, 0);
    for (gs_position *p = path->items; p < path->items + count; p++) {
        if (!(fabs(p->lon_deg) <= 360 && fabs(p->lat_deg) <= 90 + POLE_TOLERANCE_DEG))
            return gs_fail(shape->err, GS_BAD_INPUT,
                           "(%.10g, %.10g) is not a longitude and a latitude: %s", p->lon_deg,
                           p->lat_deg,
                           fabs(p->lon_deg) <= 90 && fabs(p->lat_deg) <= 180
                               ? "the two seem to be swapped"
                               : "if the coordinates are projected, their CRS must be given");
        p->lat_deg = GS_MAX(-90, GS_MIN(p->lat_deg, 90));
    }
    return GS_OK;
}

static gs_status add_point_or_line(shape_parts *shape, OGRGeometryH source)
{
    gs_path path = {0};
    gs_status status = read_path(shape, source, &path);
    if (status == GS_OK && path.count == 1) {
        *gs_list_add(&shape->points) = GEOSGeom_createPointFromXY_r(
            gs_geos(), remainder(path.items->lon_deg, 360), path.items->lat_deg);
    } else if (status == GS_OK && path.count > 1) {
        GEOSGeometry *line = NULL;
        shape->report->crosses |= gs_path_split_long_edges(&path, shape->rule);
        if (gs_path_wraps(&path))
            status = gs_path_wrap_line(&path, &line, shape->err);
        else
            line = GEOSGeom_createLineString_r(gs_geos(), gs_path_sequence(&path));
        if (line)
            gs_geos_take_parts(line, GEOS_LINESTRING, &shape->lines);
    }
    free(path.items);
    return status;
}

/* Closes the ring. False if it has too few vertices to hold any area. */
static bool mend_ring(shape_parts *shape, gs_path *ring)
{
    if (ring->count == 0)
        return false;
    gs_position first = ring->items[0], last = ring->items[ring->count - 1];
    if (first.lon_deg != last.lon_deg || first.lat_deg != last.lat_deg) {
        note_repair(shape, "Ring is not closed");
        *gs_list_add(ring) = first;
    }
    if (ring->count < 4)
        note_repair(shape, "Too few points in a ring");
    return ring->count >= 4;
}

static void add_plain_polygon(shape_parts *shape, const gs_path *paths, size_t count)
{
    GEOSGeometry **rings = gs_alloc(count, sizeof(GEOSGeometry *));
    for (size_t i = 0; i < count; i++)
        rings[i] = GEOSGeom_createLinearRing_r(gs_geos(), gs_path_sequence(&paths[i]));
    *gs_list_add(&shape->polygons) =
        GEOSGeom_createPolygon_r(gs_geos(), rings[0], rings + 1, (unsigned)count - 1);
    free(rings);
}

static gs_status add_wrapped_polygon(shape_parts *shape, const gs_path *rings, size_t count)
{
    GEOSGeometry *shell = NULL, *hole = NULL;
    gs_geometries holes = {0};
    bool invalid = false;
    gs_status status = gs_path_wrap_ring(&rings[0], &shell, &invalid, shape->err);
    for (size_t i = 1; i < count && status == GS_OK; i++) {
        status = gs_path_wrap_ring(&rings[i], &hole, &invalid, shape->err);
        if (status == GS_OK)
            gs_geos_take_parts(hole, GEOS_POLYGON, &holes);
    }
    if (invalid)
        note_repair(shape, "Self-intersection in a ring across the antimeridian");

    hole = gs_geos_repair(gs_geos_collect(&holes, GEOS_MULTIPOLYGON));
    GEOSGeometry *area = status == GS_OK && hole ? GEOSDifference_r(gs_geos(), shell, hole) : NULL;
    if (area)
        gs_geos_take_parts(area, GEOS_POLYGON, &shape->polygons);
    else if (status == GS_OK)
        status = gs_fail(shape->err, GS_BAD_INPUT, "cannot cut out its holes: %s", gs_geos_error());
    gs_geos_free(hole);
    gs_geos_free(shell);
    return status;
}

static gs_status add_polygon(shape_parts *shape, OGRGeometryH source)
{
    int ring_count = OGR_G_GetGeometryCount(source);
    gs_path *rings = gs_alloc((size_t)ring_count, sizeof *rings);
    gs_status status = GS_OK;
    size_t kept = 0;
    bool wraps = false;
    /* Without a shell, holes mean nothing. */
    for (int i = 0; i < ring_count && status == GS_OK && (i == 0 || kept > 0); i++) {
        gs_path ring = {0};
        status = read_path(shape, OGR_G_GetGeometryRef(source, i), &ring);
        if (status == GS_OK && mend_ring(shape, &ring)) {
            shape->report->crosses |= gs_path_split_long_edges(&ring, shape->rule);
            wraps |= gs_path_wraps(&ring);
            rings[kept++] = ring;
        } else {
            free(ring.items);
        }
    }
    if (status == GS_OK && wraps)
        status = add_wrapped_polygon(shape, rings, kept);
    else if (status == GS_OK && kept > 0)
        add_plain_polygon(shape, rings, kept);
    for (size_t i = 0; i < kept; i++)
        free(rings[i].items);
    free(rings);
    return status;
}

static gs_status add_parts(shape_parts *shape, OGRGeometryH source)
{
    OGRwkbGeometryType type = wkbFlatten(OGR_G_GetGeometryType(source));
    if (type == wkbPoint || type == wkbLineString)
        return add_point_or_line(shape, source);
    if (type == wkbPolygon || type == wkbTriangle)
        return add_polygon(shape, source);
    gs_status status = GS_OK;
    for (int i = 0; i < OGR_G_GetGeometryCount(source) && status == GS_OK; i++)
        status = add_parts(shape, OGR_G_GetGeometryRef(source, i));
    return status;
}

/* Takes `parts`. */
static GEOSGeometry *one_or_many(gs_geometries *parts, int type_of_many)
{
    if (parts->count != 1)
        return gs_geos_collect(parts, type_of_many);
    GEOSGeometry *one = parts->items[0];
    free(parts->items);
    *parts = (gs_geometries){0};
    return one;
}

/* Takes `area`. NULL if it is beyond repair. */
static GEOSGeometry *make_valid(shape_parts *shape, GEOSGeometry *area)
{
    if (GEOSisValid_r(gs_geos(), area) == 1)
        return area;
    char *reason = GEOSisValidReason_r(gs_geos(), area);
    note_repair(shape, reason ? reason : gs_geos_error());
    GEOSFree_r(gs_geos(), reason);
    return gs_geos_repair(area);
}

static gs_status normalise(OGRGeometryH geometry, gs_edge_rule rule, gs_buffer *out,
                           gs_shape_report *report, gs_error *err)
{
    *report = (gs_shape_report){0};
    shape_parts shape = {.rule = rule, .report = report, .err = err};
    OGRGeometryH linear =
        OGR_G_HasCurveGeometry(geometry, false) ? OGR_G_GetLinearGeometry(geometry, 0, NULL) : NULL;
    gs_status status = add_parts(&shape, linear ? linear : geometry);
    OGR_G_DestroyGeometry(linear);

    GEOSGeometry *area = one_or_many(&shape.polygons, GEOS_MULTIPOLYGON);
    if (status == GS_OK)
        area = make_valid(&shape, area);
    if (status == GS_OK && !area)
        status = gs_fail(err, GS_BAD_INPUT, "it is invalid (%s) and cannot be repaired: %s",
                         report->repair, gs_geos_error());
    GEOSGeometry *kinds[] = {area, one_or_many(&shape.lines, GEOS_MULTILINESTRING),
                             one_or_many(&shape.points, GEOS_MULTIPOINT)};
    gs_geometries present = {0};
    for (size_t i = 0; i < GS_COUNT(kinds); i++)
        if (kinds[i] && !GEOSisEmpty_r(gs_geos(), kinds[i]))
            *gs_list_add(&present) = kinds[i];
        else
            gs_geos_free(kinds[i]);

    report->empty = present.count == 0;
    GEOSGeometry *whole = one_or_many(&present, GEOS_GEOMETRYCOLLECTION);
    int type = GEOSGeomTypeId_r(gs_geos(), whole);
    report->polygonal = type == GEOS_POLYGON || type == GEOS_MULTIPOLYGON;
    if (status == GS_OK && !report->empty)
        gs_geos_write(whole, out);
    gs_geos_free(whole);
    return status;
}

gs_status gs_shape_from_gdal(OGRGeometryH geometry, gs_buffer *out, gs_shape_report *report,
                             gs_error *err)
{
    return normalise(geometry, GS_EDGES_SHORT_IF_NEAR, out, report, err);
}

/* Takes `geometry`. GDAL leaves out a part that it cannot parse, with no more than a complaint. */
static gs_status from_parsed(OGRGeometryH geometry, const char *format, gs_edge_rule rule,
                             gs_buffer *out, gs_shape_report *report, gs_error *err)
{
    *report = (gs_shape_report){0};
    gs_status status = geometry && CPLGetLastErrorType() == CE_None
                           ? normalise(geometry, rule, out, report, err)
                           : gs_fail(err, GS_BAD_INPUT, "not a %s geometry%s%s", format,
                                     *CPLGetLastErrorMsg() ? ": " : "", CPLGetLastErrorMsg());
    OGR_G_DestroyGeometry(geometry);
    return status;
}

gs_status gs_shape_from_wkb(gs_bytes wkb, gs_buffer *out, gs_shape_report *report, gs_error *err)
{
    gs_gdal_start();
    OGRGeometryH geometry = NULL;
    OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size);
    return from_parsed(geometry, "WKB", GS_EDGES_SHORT_IF_NEAR, out, report, err);
}

gs_status gs_shape_from_geojson(const char *json, gs_buffer *out, gs_shape_report *report,
                                gs_error *err)
{
    return gs_shape_from_geojson_as(json, GS_EDGES_SHORT_IF_NEAR, out, report, err);
}

gs_status gs_shape_from_geojson_as(const char *json, gs_edge_rule rule, gs_buffer *out,
                                   gs_shape_report *report, gs_error *err)
{
    gs_gdal_start();
    return from_parsed(OGR_G_CreateGeometryFromJson(json), "GeoJSON", rule, out, report, err);
}

gs_status gs_shape_from_wkt(const char *wkt, gs_buffer *out, gs_shape_report *report, gs_error *err)
{
    gs_gdal_start();
    *report = (gs_shape_report){0};
    OGRGeometryH geometry = NULL;
    gs_status status = OGR_G_CreateFromWkt(&(char *){(char *)wkt}, NULL, &geometry) == OGRERR_NONE
                           ? gs_shape_from_gdal(geometry, out, report, err)
                           : gs_fail(err, GS_BAD_INPUT, "it is not well-formed WKT");
    OGR_G_DestroyGeometry(geometry);
    return status;
}

bool gs_shape_is_polygonal(gs_bytes shape)
{
    return shape.size > 1 && (shape.data[1] == wkbPolygon || shape.data[1] == wkbMultiPolygon);
}

gs_status gs_shape_union(const gs_bytes *shapes, size_t count, gs_buffer *out, gs_error *err)
{
    gs_geometries polygons = {0};
    for (size_t i = 0; i < count; i++) {
        GEOSGeometry *shape = gs_geos_read(shapes[i]);
        if (shape)
            gs_geos_take_parts(shape, GEOS_POLYGON, &polygons);
    }
    GEOSGeometry *all = gs_geos_collect(&polygons, GEOS_MULTIPOLYGON);
    GEOSGeometry *united = GEOSUnaryUnion_r(gs_geos(), all);
    gs_status status = GS_OK;
    if (!united)
        status = gs_fail(err, GS_BAD_INPUT, "cannot unite its parts: %s", gs_geos_error());
    else if (GEOSisEmpty_r(gs_geos(), united))
        status =
            gs_fail(err, GS_BAD_INPUT, "it is made of points or lines, and a layer needs polygons");
    else
        gs_geos_write(united, out);
    gs_geos_free(united);
    gs_geos_free(all);
    return status;
}
