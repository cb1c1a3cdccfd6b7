#include "query/shape/zone.h"

#include <math.h>

/* A point becomes one edge of no length. */
static void add_path(gs_buffer *vertices, gs_edge_paths *paths, const GEOSGeometry *path,
                     bool is_ring)
{
    const GEOSCoordSequence *sequence = GEOSGeom_getCoordSeq_r(gs_geos(), path);
    unsigned count = 0;
    GEOSCoordSeq_getSize_r(gs_geos(), sequence, &count);
    if (count == 0)
        return;
    size_t offset = vertices->size, edges = GS_MAX(count - 1, 1);
    gs_position *added = gs_buffer_extend(vertices, (edges + 1) * sizeof *added);
    GEOSCoordSeq_copyToBuffer_r(gs_geos(), sequence, &added->lon_deg, false, false);
    added[edges] = added[count - 1];
    *gs_list_add(paths) = (gs_edge_path){offset, edges, is_ring};
}

static void add_paths(gs_buffer *vertices, gs_edge_paths *paths, const GEOSGeometry *shape)
{
    GEOSContextHandle_t geos = gs_geos();
    int type = GEOSGeomTypeId_r(geos, shape);
    if (type > GEOS_POLYGON) {
        for (int i = 0; i < GEOSGetNumGeometries_r(geos, shape); i++)
            add_paths(vertices, paths, GEOSGetGeometryN_r(geos, shape, i));
    } else if (type == GEOS_POLYGON) {
        add_path(vertices, paths, GEOSGetExteriorRing_r(geos, shape), true);
        for (int i = 0; i < GEOSGetNumInteriorRings_r(geos, shape); i++)
            add_path(vertices, paths, GEOSGetInteriorRingN_r(geos, shape, i), true);
    } else {
        add_path(vertices, paths, shape, false);
    }
}

gs_zone gs_zone_new(const GEOSGeometry *shape, double buffer_m, bool interior_only)
{
    gs_zone zone = {.bounds = gs_geos_bounds(shape),
                    .interior_only = interior_only && buffer_m == 0};
    gs_edge_paths paths = {0};
    add_paths(&zone.vertices, &paths, shape);
    zone.edges = gs_edge_tree_new(zone.vertices.data, &paths, GS_SHAPE_LEAF_EDGES);
    size_t rings = 0;
    for (size_t i = 0; i < paths.count; i++)
        rings += paths.items[i].is_ring;
    zone.has_area = rings > 0;
    if (buffer_m > 0)
        zone.reach = gs_reach_new(&zone.edges, buffer_m, fmax(1, buffer_m / 256));
    if (zone.interior_only && rings < paths.count)
        zone.no_area = GEOSGeom_clone_r(gs_geos(), shape);
    free(paths.items);
    return zone;
}

void gs_zone_free(gs_zone *zone)
{
    gs_edge_tree_free(&zone->edges);
    gs_buffer_free(&zone->vertices);
    gs_reach_free(&zone->reach);
    gs_geos_free(zone->no_area);
    *zone = (gs_zone){0};
}

static gs_side side_of(const gs_zone *zone, double lon_deg, double lat_deg)
{
    return gs_edge_tree_locate(&zone->edges, (gs_position){lon_deg, lat_deg});
}

static gs_side side_on_antimeridian(const gs_zone *zone, double lat_deg)
{
    double beside_deg = nextafter(180, 0);
    if (side_of(zone, 180, lat_deg) == GS_OUTSIDE && side_of(zone, -180, lat_deg) == GS_OUTSIDE)
        return GS_OUTSIDE;
    /* Where an area was only cut, it has no border. */
    return side_of(zone, beside_deg, lat_deg) == GS_INSIDE &&
                   side_of(zone, -beside_deg, lat_deg) == GS_INSIDE
               ? GS_INSIDE
               : GS_ON_BORDER;
}

static bool contains(const GEOSGeometry *shape, gs_position position)
{
    GEOSGeometry *point =
        GEOSGeom_createPointFromXY_r(gs_geos(), position.lon_deg, position.lat_deg);
    bool answer = GEOSContains_r(gs_geos(), shape, point) == 1;
    gs_geos_free(point);
    return answer;
}

bool gs_zone_holds(const gs_zone *zone, gs_position point)
{
    if (zone->reach.distance_m > 0 && gs_reach_holds(&zone->reach, point))
        return true;
    if (zone->reach.distance_m > 0 && !zone->has_area)
        return false;
    gs_side side = fabs(point.lon_deg) == 180 ? side_on_antimeridian(zone, point.lat_deg)
                                              : side_of(zone, point.lon_deg, point.lat_deg);
    if (side == GS_ON_BORDER && zone->interior_only)
        return zone->no_area && contains(zone->no_area, point);
    return side != GS_OUTSIDE;
}

static bool reaches_a_vertex(const gs_zone *zone, const gs_zone *other)
{
    for (size_t i = 0; i < other->reach.vertices.count; i++)
        if (gs_zone_holds(zone, other->reach.vertices.items[i]))
            return true;
    return false;
}

/* Two edges that do not cross are nearest at an end of one, if they are short enough to be
 * straight. */
bool gs_shapes_within(const GEOSGeometry *a, const GEOSGeometry *b, double distance_m)
{
    if (GEOSIntersects_r(gs_geos(), a, b) == 1)
        return true;
    gs_zone first = gs_zone_new(a, distance_m, false), second = gs_zone_new(b, distance_m, false);
    bool within = reaches_a_vertex(&first, &second) || reaches_a_vertex(&second, &first);
    gs_zone_free(&first);
    gs_zone_free(&second);
    return within;
}
