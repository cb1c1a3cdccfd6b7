#include "query/shape/edges.h"

#include <math.h>

enum {
    FAN_OUT = 8
};

static void widen(gs_box *box, double lon_deg, double lat_deg)
{
    *box = (gs_box){GS_MIN(box->west_deg, lon_deg), GS_MIN(box->south_deg, lat_deg),
                    GS_MAX(box->east_deg, lon_deg), GS_MAX(box->north_deg, lat_deg)};
}

static gs_box add_node(gs_edges *edges, size_t first, size_t end)
{
    size_t number = edges->nodes.count, step = 1;
    gs_edge_node node = {.box = {INFINITY, INFINITY, -INFINITY, -INFINITY}};
    *gs_list_add(&edges->nodes) = node;
    while (step * FAN_OUT < end - first)
        step *= FAN_OUT;
    for (size_t i = first; i < end; i += step) {
        gs_edge span = edges->items[i];
        if (step > 1) {
            gs_box box = add_node(edges, i, GS_MIN(i + step, end));
            span = (gs_edge){{box.west_deg, box.south_deg}, {box.east_deg, box.north_deg}};
        }
        widen(&node.box, span.from.lon_deg, span.from.lat_deg);
        widen(&node.box, span.to.lon_deg, span.to.lat_deg);
    }
    node.after = (uint32_t)edges->nodes.count;
    node.first = (uint32_t)first;
    node.end = step == 1 ? (uint32_t)end : 0;
    edges->nodes.items[number] = node;
    return node.box;
}

void gs_edges_index(gs_edges *edges)
{
    if (edges->count > 0)
        add_node(edges, 0, edges->count);
}

void gs_edges_free(gs_edges *edges)
{
    free(edges->items);
    free(edges->nodes.items);
    *edges = (gs_edges){0};
}

/* 1 if the point is to the left of the edge, -1 if to the right, and 0 if in line with it. */
static int turn(const gs_edge *edge, gs_position point)
{
    gs_position a = edge->from, b = edge->to;
    double left = (a.lon_deg - point.lon_deg) * (b.lat_deg - point.lat_deg);
    double right = (a.lat_deg - point.lat_deg) * (b.lon_deg - point.lon_deg);
    if (fabs(left - right) > 1e-15 * (fabs(left) + fabs(right)))
        return left > right ? 1 : -1;
    return GEOSOrientationIndex_r(gs_geos(), a.lon_deg, a.lat_deg, b.lon_deg, b.lat_deg,
                                  point.lon_deg, point.lat_deg);
}

gs_side gs_edges_locate(const gs_edges *edges, size_t ring_edges, gs_position point)
{
    gs_box ray = {point.lon_deg, point.lat_deg, INFINITY, point.lat_deg};
    bool inside = false;
    size_t cursor = 0;
    for (const gs_edge_node *leaf; (leaf = gs_edges_next(edges, &ray, &cursor));) {
        for (size_t i = leaf->first; i < leaf->end; i++) {
            const gs_edge *edge = &edges->items[i];
            gs_position a = edge->from, b = edge->to;
            if ((point.lat_deg < GS_MIN(a.lat_deg, b.lat_deg)) |
                (point.lat_deg > GS_MAX(a.lat_deg, b.lat_deg)) |
                (point.lon_deg > GS_MAX(a.lon_deg, b.lon_deg)))
                continue;
            bool rises = b.lat_deg > point.lat_deg, falls = a.lat_deg > point.lat_deg;
            bool is_east = point.lon_deg < GS_MIN(a.lon_deg, b.lon_deg);
            if (!is_east) {
                int side = turn(edge, point);
                if (side == 0)
                    return GS_ON_BORDER;
                is_east = (side > 0) == rises;
            }
            inside ^= is_east && rises != falls && i < ring_edges;
        }
    }
    return inside ? GS_INSIDE : GS_OUTSIDE;
}
