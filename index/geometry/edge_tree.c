#include "index/geometry/edge_tree.h"

#include "index/geometry/geos.h"

#include <assert.h>
#include <math.h>

enum {
    FAN_OUT = 8
};

/* More than any coordinate moves when it is rounded to a float. */
#define ROUNDING_DEG 0x1p-15

/* ---- Building ---- */

typedef struct {
    gs_edge_tree tree;
    size_t leaf_edges;
    const gs_edge_path *path;
    size_t edges_done; /* of `path` */
} builder;

static gs_extent extent_of(const char *vertices, const gs_edge_node *leaf)
{
    gs_position low = gs_vertex_at(vertices, leaf->offset), high = low;
    for (size_t i = 1; i <= leaf->edge_count; i++) {
        gs_position v = gs_vertex_at(vertices, gs_edge_offset(leaf, i));
        low = (gs_position){GS_MIN(v.lon_deg, low.lon_deg), GS_MIN(v.lat_deg, low.lat_deg)};
        high = (gs_position){GS_MAX(v.lon_deg, high.lon_deg), GS_MAX(v.lat_deg, high.lat_deg)};
    }
    return (gs_extent){(float)(low.lon_deg - ROUNDING_DEG), (float)(low.lat_deg - ROUNDING_DEG),
                       (float)(high.lon_deg + ROUNDING_DEG), (float)(high.lat_deg + ROUNDING_DEG)};
}

static gs_edge_node next_leaf(builder *b)
{
    for (; b->edges_done == b->path->edge_count; b->path++)
        b->edges_done = 0;
    size_t offset = b->path->offset + b->edges_done * sizeof(gs_position);
    size_t count = GS_MIN(b->leaf_edges, b->path->edge_count - b->edges_done);
    assert(offset + count * sizeof(gs_position) <= UINT32_MAX);
    gs_edge_node leaf = {
        .offset = (uint32_t)offset, .edge_count = (uint16_t)count, .is_ring = b->path->is_ring};
    leaf.extent = extent_of(b->tree.vertices, &leaf);
    b->edges_done += count;
    b->tree.edge_count += leaf.edge_count;
    return leaf;
}

/* Adds a subtree with the next `leaves` leaves, and returns its extent. */
static gs_extent add_subtree(builder *b, size_t leaves)
{
    uint32_t number = b->tree.node_count++;
    if (leaves == 1) {
        b->tree.nodes[number] = next_leaf(b);
        return b->tree.nodes[number].extent;
    }
    size_t step = 1;
    while (step * FAN_OUT < leaves)
        step *= FAN_OUT;
    gs_extent all = add_subtree(b, step);
    for (size_t done = step; done < leaves; done += step) {
        gs_extent one = add_subtree(b, GS_MIN(step, leaves - done));
        all = (gs_extent){GS_MIN(all.west, one.west), GS_MIN(all.south, one.south),
                          GS_MAX(all.east, one.east), GS_MAX(all.north, one.north)};
    }
    b->tree.nodes[number] = (gs_edge_node){all, .descendants = b->tree.node_count - number - 1};
    return all;
}

gs_edge_tree gs_edge_tree_new(const void *vertices, const gs_edge_paths *paths, size_t leaf_edges)
{
    size_t leaves = 0;
    for (size_t i = 0; i < paths->count; i++)
        leaves += (paths->items[i].edge_count + leaf_edges - 1) / leaf_edges;
    if (leaves == 0)
        return (gs_edge_tree){0};
    size_t nodes = leaves;
    for (size_t row = leaves; row > 1; nodes += row)
        row = (row + FAN_OUT - 1) / FAN_OUT;
    builder b = {.tree = {vertices, gs_resize(NULL, nodes, sizeof(gs_edge_node))},
                 .leaf_edges = leaf_edges,
                 .path = paths->items};
    add_subtree(&b, leaves);
    return b.tree;
}

void gs_edge_tree_free(gs_edge_tree *tree)
{
    free(tree->nodes);
    *tree = (gs_edge_tree){0};
}

/* ---- Searching ---- */

uint32_t *gs_edge_tree_offsets(const gs_edge_tree *tree)
{
    uint32_t *offsets = gs_resize(NULL, tree->edge_count, sizeof *offsets), *next = offsets;
    for (size_t node = 0; node < tree->node_count; node++)
        for (size_t i = 0; i < tree->nodes[node].edge_count; i++)
            *next++ = gs_edge_offset(&tree->nodes[node], i);
    return offsets;
}

/* 1 if the point is to the left of the edge, -1 if to the right, and 0 if in line with it. Where
 * rounding could change the sign, GEOS decides, so that the two never disagree. */
static int orientation(gs_edge edge, gs_position point)
{
    gs_position a = edge.from, b = edge.to;
    double left = (a.lon_deg - point.lon_deg) * (b.lat_deg - point.lat_deg);
    double right = (a.lat_deg - point.lat_deg) * (b.lon_deg - point.lon_deg);
    if (fabs(left - right) > 1e-15 * (fabs(left) + fabs(right)))
        return left > right ? 1 : -1;
    return GEOSOrientationIndex_r(gs_geos(), a.lon_deg, a.lat_deg, b.lon_deg, b.lat_deg,
                                  point.lon_deg, point.lat_deg);
}

/* A ray from the point eastwards crosses the rings an odd number of times if it starts inside. */
gs_side gs_edge_tree_locate(const gs_edge_tree *tree, gs_position point)
{
    gs_box ray = {point.lon_deg, point.lat_deg, INFINITY, point.lat_deg};
    bool inside = false;
    size_t cursor = 0;
    for (const gs_edge_node *leaf; (leaf = gs_edge_tree_next(tree, ray, &cursor));) {
        for (size_t i = 0; i < leaf->edge_count; i++) {
            gs_edge edge = gs_edge_at(tree, gs_edge_offset(leaf, i));
            gs_position a = edge.from, b = edge.to;
            if ((point.lat_deg < GS_MIN(a.lat_deg, b.lat_deg)) |
                (point.lat_deg > GS_MAX(a.lat_deg, b.lat_deg)) |
                (point.lon_deg > GS_MAX(a.lon_deg, b.lon_deg)))
                continue;
            bool rises = b.lat_deg > point.lat_deg, falls = a.lat_deg > point.lat_deg;
            bool is_east = point.lon_deg < GS_MIN(a.lon_deg, b.lon_deg);
            if (!is_east) {
                int side = orientation(edge, point);
                if (side == 0)
                    return GS_ON_BORDER;
                is_east = (side > 0) == rises;
            }
            inside ^= is_east && rises != falls && leaf->is_ring;
        }
    }
    return inside ? GS_INSIDE : GS_OUTSIDE;
}
