#include "index/geometry/edge_tree.h"

#include "index/geometry/geos.h"

#include <math.h>

enum {
    RUN_EDGES = 32,
    GROUP_RUNS = 16,
    WKB_LITTLE_ENDIAN = 1,
    WKB_POLYGON = 3,
    WKB_MULTIPOLYGON = 6,
};

typedef struct {
    gs_outline *outline;
    gs_runs *runs;
    size_t offset;
} tracer;

static bool read_count(tracer *t, uint32_t *count)
{
    if (t->offset + sizeof *count > t->outline->wkb.size)
        return false;
    memcpy(count, t->outline->wkb.data + t->offset, sizeof *count);
    t->offset += sizeof *count;
    return true;
}

static bool read_type(tracer *t, uint32_t *type)
{
    size_t order_at = t->offset++;
    return read_count(t, type) && t->outline->wkb.data[order_at] == WKB_LITTLE_ENDIAN;
}

static bool add_run(tracer *t, gs_edge_run run)
{
    gs_position low = gs_outline_vertex(t->outline, &run, 0), high = low;
    for (size_t i = 1; i <= run.count; i++) {
        gs_position v = gs_outline_vertex(t->outline, &run, i);
        low = (gs_position){GS_MIN(v.lon_deg, low.lon_deg), GS_MIN(v.lat_deg, low.lat_deg)};
        high = (gs_position){GS_MAX(v.lon_deg, high.lon_deg), GS_MAX(v.lat_deg, high.lat_deg)};
    }
    if (!(low.lon_deg >= -180 && high.lon_deg <= 180 && low.lat_deg >= -90 && high.lat_deg <= 90))
        return false;
    const double rounding = 0x1p-15;
    run.extent = (gs_extent){(float)(low.lon_deg - rounding), (float)(low.lat_deg - rounding),
                             (float)(high.lon_deg + rounding), (float)(high.lat_deg + rounding)};
    *gs_list_add(t->runs) = run;
    return true;
}

static bool trace_ring(tracer *t, double *area)
{
    uint32_t vertices;
    if (!read_count(t, &vertices) || vertices < 4 ||
        vertices > (t->outline->wkb.size - t->offset) / sizeof(gs_position))
        return false;
    const gs_edge_run ring = {.first = (uint32_t)t->offset};
    uint32_t edges = vertices - 1;
    for (uint32_t i = 0; i < edges; i += RUN_EDGES)
        if (!add_run(t, (gs_edge_run){.first = ring.first + i * (uint32_t)sizeof(gs_position),
                                      .count = (uint16_t)GS_MIN(RUN_EDGES, edges - i)}))
            return false;

    gs_position start = gs_outline_vertex(t->outline, &ring, 0);
    gs_position end = gs_outline_vertex(t->outline, &ring, edges);
    double twice = 0;
    for (size_t i = 1; i < edges; i++)
        twice += (gs_outline_vertex(t->outline, &ring, i).lon_deg - start.lon_deg) *
                 (gs_outline_vertex(t->outline, &ring, i - 1).lat_deg -
                  gs_outline_vertex(t->outline, &ring, i + 1).lat_deg);
    *area = fabs(twice / 2);
    t->outline->edge_count += edges;
    t->offset += vertices * sizeof(gs_position);
    return !isnan(twice) && start.lon_deg == end.lon_deg && start.lat_deg == end.lat_deg;
}

static bool trace_polygon(tracer *t)
{
    uint32_t rings;
    if (!read_count(t, &rings))
        return false;
    double area = 0, ring_area;
    for (uint32_t i = 0; i < rings; i++) {
        if (!trace_ring(t, &ring_area))
            return false;
        area += i == 0 ? ring_area : -ring_area;
    }
    t->outline->area += area;
    return true;
}

static bool trace_shape(tracer *t)
{
    uint32_t type, parts;
    if (!read_type(t, &type))
        return false;
    if (type == WKB_POLYGON)
        return trace_polygon(t);
    if (type != WKB_MULTIPOLYGON || !read_count(t, &parts))
        return false;
    for (uint32_t i = 0; i < parts; i++)
        if (!read_type(t, &type) || type != WKB_POLYGON || !trace_polygon(t))
            return false;
    return true;
}

static gs_edge_run group_of(const gs_edge_run *runs, size_t first, size_t count)
{
    gs_extent all = runs[first].extent;
    for (size_t i = 1; i < count; i++) {
        gs_extent one = runs[first + i].extent;
        all = (gs_extent){GS_MIN(all.west, one.west), GS_MIN(all.south, one.south),
                          GS_MAX(all.east, one.east), GS_MAX(all.north, one.north)};
    }
    return (gs_edge_run){all, (uint32_t)first, (uint16_t)count, true};
}

bool gs_outline_trace(gs_bytes wkb, gs_runs *runs, gs_outline *out)
{
    size_t start = runs->count;
    *out = (gs_outline){.wkb = wkb};
    if (!trace_shape(&(tracer){out, runs, 0}) || runs->count == start)
        return false;
    /* Groups join the queue of runs that wait for a group, until one is left. */
    for (size_t next = start; next + 1 < runs->count;) {
        size_t count = GS_MIN(GROUP_RUNS, runs->count - next);
        gs_edge_run group = group_of(runs->items + start, next - start, count);
        *gs_list_add(runs) = group;
        next += count;
    }
    out->run_count = (uint32_t)(runs->count - start);
    return true;
}

/* Whether the edge crosses the ray from `point` eastwards. The side that a point lies on is GEOS's
 * to say, so that the two can never disagree. */
static bool crosses_ray(gs_position a, gs_position b, gs_position point, bool *on_border)
{
    if (point.lat_deg < GS_MIN(a.lat_deg, b.lat_deg) ||
        point.lat_deg > GS_MAX(a.lat_deg, b.lat_deg) ||
        point.lon_deg > GS_MAX(a.lon_deg, b.lon_deg))
        return false;
    bool straddles = (a.lat_deg > point.lat_deg) != (b.lat_deg > point.lat_deg);
    if (point.lon_deg < GS_MIN(a.lon_deg, b.lon_deg))
        return straddles;
    int side = GEOSOrientationIndex_r(gs_geos(), a.lon_deg, a.lat_deg, b.lon_deg, b.lat_deg,
                                      point.lon_deg, point.lat_deg);
    *on_border |= side == 0;
    return straddles && (side > 0) == (b.lat_deg > a.lat_deg);
}

static bool crosses_ray_oddly(const gs_outline *outline, const gs_edge_run *run, gs_position point,
                              bool *on_border)
{
    if (point.lat_deg < run->extent.south || point.lat_deg > run->extent.north ||
        point.lon_deg > run->extent.east)
        return false;
    bool odd = false;
    for (size_t i = 0; i < run->count; i++)
        odd ^= run->is_group
                   ? crosses_ray_oddly(outline, &outline->runs[run->first + i], point, on_border)
                   : crosses_ray(gs_outline_vertex(outline, run, i),
                                 gs_outline_vertex(outline, run, i + 1), point, on_border);
    return odd;
}

bool gs_outline_covers(const gs_outline *outline, gs_position point)
{
    bool on_border = false;
    return crosses_ray_oddly(outline, gs_outline_root(outline), point, &on_border) || on_border;
}
