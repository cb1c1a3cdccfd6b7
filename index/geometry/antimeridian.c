#include "index/geometry/antimeridian.h"

#include <math.h>

enum {
    MAX_LAPS = 4,
    LONGEST_CROSSING_DEG = 90,
};

/* A vertex lies at `lon_deg + 360 * lap` on the unrolled globe. The two are kept apart so that it
 * comes back to the map with every bit that it had. */
typedef struct {
    gs_position position;
    int lap;
} unrolled_vertex;

typedef GS_LIST(unrolled_vertex) unrolled_path;

static bool is_by_antimeridian(double lon_deg)
{
    return fabs(lon_deg) >= 179.99 && fabs(lon_deg) <= 180.01;
}

static int laps_along(double from_deg, double to_deg)
{
    double span = fabs(to_deg - from_deg);
    if (span <= 180 || span == 360 || (is_by_antimeridian(from_deg) && is_by_antimeridian(to_deg)))
        return 0;
    return (int)lround((from_deg - to_deg) / 360);
}

static bool is_ring_along_parallel(const gs_path *path)
{
    for (size_t i = 1; i < path->count; i++)
        if (path->items[i].lat_deg != path->items[0].lat_deg)
            return false;
    return path->count > 3 && path->items[0].lon_deg == path->items[path->count - 1].lon_deg;
}

static bool goes_long_way(gs_position from, gs_position to, gs_edge_rule rule)
{
    if (rule == GS_EDGES_SHORT || laps_along(from.lon_deg, to.lon_deg) == 0)
        return false;
    return rule == GS_EDGES_STRAIGHT ||
           fabs(remainder(to.lon_deg - from.lon_deg, 360)) > LONGEST_CROSSING_DEG;
}

static void add_inner_vertices(gs_path *out, gs_position from, gs_position to)
{
    double east_deg = to.lon_deg - from.lon_deg, north_deg = to.lat_deg - from.lat_deg;
    int pieces = fabs(east_deg) < 360 ? 2 : 8;
    for (int i = 1; i < pieces; i++)
        *gs_list_add(out) = (gs_position){from.lon_deg + east_deg * i / pieces,
                                          from.lat_deg + north_deg * i / pieces};
}

bool gs_path_split_long_edges(gs_path *path, gs_edge_rule rule)
{
    if (!gs_path_wraps(path))
        return false;
    /* Such a ring has an area only if it circles the globe. */
    if (is_ring_along_parallel(path))
        rule = GS_EDGES_SHORT;
    gs_path split = {0};
    bool crosses = false;
    for (size_t i = 0; i < path->count; i++) {
        gs_position from = path->items[i - (i > 0)], to = path->items[i];
        if (goes_long_way(from, to, rule))
            add_inner_vertices(&split, from, to);
        else
            crosses |= laps_along(from.lon_deg, to.lon_deg) != 0;
        *gs_list_add(&split) = to;
    }
    free(path->items);
    *path = split;
    return crosses;
}

bool gs_path_wraps(const gs_path *path)
{
    for (size_t i = 0; i < path->count; i++)
        if (fabs(path->items[i].lon_deg) > 180 ||
            (i > 0 && laps_along(path->items[i - 1].lon_deg, path->items[i].lon_deg) != 0))
            return true;
    return false;
}

static double unrolled_deg(unrolled_vertex vertex, int from_lap)
{
    return vertex.position.lon_deg + 360.0 * (vertex.lap - from_lap);
}

static unrolled_path unroll(const gs_path *path)
{
    unrolled_path unrolled = {0};
    int lap = 0;
    for (size_t i = 0; i < path->count; i++) {
        lap += i > 0 ? laps_along(path->items[i - 1].lon_deg, path->items[i].lon_deg) : 0;
        *gs_list_add(&unrolled) = (unrolled_vertex){path->items[i], lap};
    }
    return unrolled;
}

/* Starts the ring anew at its vertex nearest the pole, from which the way there is clear. */
static void close_over_pole(unrolled_path *ring)
{
    const unrolled_vertex *vertices = ring->items;
    size_t edges = ring->count - 1, nearest = 0;
    int laps = vertices[edges].lap;
    double northness = 0;
    for (size_t i = 0; i < edges; i++)
        northness += (vertices[i].position.lat_deg + vertices[i + 1].position.lat_deg) *
                     (unrolled_deg(vertices[i + 1], 0) - unrolled_deg(vertices[i], 0)) * laps;
    double pole_deg = northness >= 0 ? 90 : -90;
    for (size_t i = 1; i < edges; i++)
        if (vertices[i].position.lat_deg * pole_deg > vertices[nearest].position.lat_deg * pole_deg)
            nearest = i;

    unrolled_path closed = {0};
    for (size_t i = nearest; i <= nearest + edges; i++)
        *gs_list_add(&closed) = i < edges ? vertices[i]
                                          : (unrolled_vertex){vertices[i - edges].position,
                                                              vertices[i - edges].lap + laps};
    unrolled_vertex start = vertices[nearest];
    gs_position pole = {start.position.lon_deg, pole_deg};
    *gs_list_add(&closed) = (unrolled_vertex){pole, start.lap + laps};
    *gs_list_add(&closed) = (unrolled_vertex){pole, start.lap};
    *gs_list_add(&closed) = start;
    free(ring->items);
    *ring = closed;
}

/* The part on one lap of the globe. `invalid` is NULL for a line. */
static GEOSGeometry *cut_lap(const unrolled_path *path, int lap, bool *invalid)
{
    GEOSContextHandle_t geos = gs_geos();
    gs_path shifted = {0};
    for (size_t i = 0; i < path->count; i++)
        *gs_list_add(&shifted) =
            (gs_position){unrolled_deg(path->items[i], lap), path->items[i].position.lat_deg};
    GEOSCoordSequence *sequence = gs_path_sequence(&shifted);
    free(shifted.items);

    GEOSGeometry *whole =
        invalid
            ? GEOSGeom_createPolygon_r(geos, GEOSGeom_createLinearRing_r(geos, sequence), NULL, 0)
            : GEOSGeom_createLineString_r(geos, sequence);
    if (invalid && GEOSisValid_r(geos, whole) != 1) {
        *invalid = true;
        whole = gs_geos_repair(whole);
    }
    GEOSGeometry *map = GEOSGeom_createRectangle_r(geos, -180, -90, 180, 90);
    GEOSGeometry *part = whole ? GEOSIntersection_r(geos, whole, map) : NULL;
    gs_geos_free(map);
    gs_geos_free(whole);
    return part;
}

/* Takes `path`. */
static gs_status roll_up(unrolled_path path, bool *invalid, GEOSGeometry **out, gs_error *err)
{
    double west_deg = INFINITY, east_deg = -INFINITY;
    for (size_t i = 0; i < path.count; i++) {
        west_deg = fmin(west_deg, unrolled_deg(path.items[i], 0));
        east_deg = fmax(east_deg, unrolled_deg(path.items[i], 0));
    }
    int first = (int)floor((west_deg + 180) / 360);
    int last = (int)fmax(first, ceil((east_deg - 180) / 360));
    gs_status status =
        last - first < MAX_LAPS
            ? GS_OK
            : gs_fail(err, GS_BAD_INPUT, "it winds around the globe again and again");
    gs_geometries parts = {0};
    for (int lap = first; lap <= last && status == GS_OK; lap++) {
        GEOSGeometry *part = cut_lap(&path, lap, invalid);
        if (part)
            gs_geos_take_parts(part, invalid ? GEOS_POLYGON : GEOS_LINESTRING, &parts);
        else
            status = gs_fail(err, GS_BAD_INPUT, "cannot cut it at the antimeridian: %s",
                             gs_geos_error());
    }
    free(path.items);
    *out = gs_geos_collect(&parts, invalid ? GEOS_MULTIPOLYGON : GEOS_MULTILINESTRING);
    /* The two ends of a ring around a pole meet along a meridian. */
    if (invalid && status == GS_OK)
        *out = gs_geos_repair(*out);
    if (status == GS_OK && !*out)
        status = gs_fail(err, GS_BAD_INPUT, "cannot join its parts: %s", gs_geos_error());
    if (status != GS_OK) {
        gs_geos_free(*out);
        *out = NULL;
    }
    return status;
}

gs_status gs_path_wrap_line(const gs_path *line, GEOSGeometry **out, gs_error *err)
{
    return roll_up(unroll(line), NULL, out, err);
}

gs_status gs_path_wrap_ring(const gs_path *ring, GEOSGeometry **out, bool *invalid, gs_error *err)
{
    unrolled_path unrolled = unroll(ring);
    if (unrolled.count > 1 && unrolled.items[unrolled.count - 1].lap != 0)
        close_over_pole(&unrolled);
    return roll_up(unrolled, invalid, out, err);
}
