#include "query/shape/prepared_shape.h"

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

static void add_paths(gs_buffer *vertices, gs_edge_paths *paths, const GEOSGeometry *geometry)
{
    GEOSContextHandle_t geos = gs_geos();
    int type = GEOSGeomTypeId_r(geos, geometry);
    if (type > GEOS_POLYGON) {
        for (int i = 0; i < GEOSGetNumGeometries_r(geos, geometry); i++)
            add_paths(vertices, paths, GEOSGetGeometryN_r(geos, geometry, i));
    } else if (type == GEOS_POLYGON) {
        add_path(vertices, paths, GEOSGetExteriorRing_r(geos, geometry), true);
        for (int i = 0; i < GEOSGetNumInteriorRings_r(geos, geometry); i++)
            add_path(vertices, paths, GEOSGetInteriorRingN_r(geos, geometry, i), true);
    } else {
        add_path(vertices, paths, geometry, false);
    }
}

gs_prepared_shape gs_prepared_shape_new(const GEOSGeometry *geometry, double buffer_m,
                                        bool interior_only)
{
    gs_prepared_shape shape = {.bounds = gs_geos_bounds(geometry),
                               .interior_only = interior_only && buffer_m == 0};
    gs_edge_paths paths = {0};
    add_paths(&shape.vertices, &paths, geometry);
    shape.edges = gs_edge_tree_new(shape.vertices.data, &paths, GS_SHAPE_LEAF_EDGES);
    size_t rings = 0;
    for (size_t i = 0; i < paths.count; i++)
        rings += paths.items[i].is_ring;
    shape.has_area = rings > 0;
    if (buffer_m > 0)
        shape.buffer = gs_shape_buffer_new(&shape.edges, buffer_m, fmax(1, buffer_m / 256));
    if (shape.interior_only && rings < paths.count)
        shape.with_lines = GEOSGeom_clone_r(gs_geos(), geometry);
    free(paths.items);
    return shape;
}

void gs_prepared_shape_free(gs_prepared_shape *shape)
{
    gs_edge_tree_free(&shape->edges);
    gs_buffer_free(&shape->vertices);
    gs_shape_buffer_free(&shape->buffer);
    gs_geos_free(shape->with_lines);
    *shape = (gs_prepared_shape){0};
}

static gs_side side_of(const gs_prepared_shape *shape, double lon_deg, double lat_deg)
{
    return gs_edge_tree_locate(&shape->edges, (gs_position){lon_deg, lat_deg});
}

static gs_side side_on_antimeridian(const gs_prepared_shape *shape, double lat_deg)
{
    double beside_deg = nextafter(180, 0);
    if (side_of(shape, 180, lat_deg) == GS_OUTSIDE && side_of(shape, -180, lat_deg) == GS_OUTSIDE)
        return GS_OUTSIDE;
    /* Where an area was only cut, it has no border. */
    return side_of(shape, beside_deg, lat_deg) == GS_INSIDE &&
                   side_of(shape, -beside_deg, lat_deg) == GS_INSIDE
               ? GS_INSIDE
               : GS_ON_BORDER;
}

static bool contains(const GEOSGeometry *geometry, gs_position position)
{
    GEOSGeometry *point =
        GEOSGeom_createPointFromXY_r(gs_geos(), position.lon_deg, position.lat_deg);
    bool answer = GEOSContains_r(gs_geos(), geometry, point) == 1;
    gs_geos_free(point);
    return answer;
}

bool gs_prepared_shape_holds(const gs_prepared_shape *shape, gs_position point)
{
    if (shape->buffer.distance_m > 0 && gs_shape_buffer_holds(&shape->buffer, point))
        return true;
    if (shape->buffer.distance_m > 0 && !shape->has_area)
        return false;
    gs_side side = fabs(point.lon_deg) == 180 ? side_on_antimeridian(shape, point.lat_deg)
                                              : side_of(shape, point.lon_deg, point.lat_deg);
    if (side == GS_ON_BORDER && shape->interior_only)
        return shape->with_lines && contains(shape->with_lines, point);
    return side != GS_OUTSIDE;
}

static bool reaches_a_vertex(const gs_prepared_shape *shape, const gs_prepared_shape *other)
{
    for (size_t i = 0; i < other->buffer.vertices.count; i++)
        if (gs_prepared_shape_holds(shape, other->buffer.vertices.items[i]))
            return true;
    return false;
}

/* Two edges that do not cross are nearest at an end of one, if they are short enough to be
 * straight. */
bool gs_shapes_within(const GEOSGeometry *a, const GEOSGeometry *b, double distance_m)
{
    if (GEOSIntersects_r(gs_geos(), a, b) == 1)
        return true;
    gs_prepared_shape first = gs_prepared_shape_new(a, distance_m, false),
                      second = gs_prepared_shape_new(b, distance_m, false);
    bool within = reaches_a_vertex(&first, &second) || reaches_a_vertex(&second, &first);
    gs_prepared_shape_free(&first);
    gs_prepared_shape_free(&second);
    return within;
}
