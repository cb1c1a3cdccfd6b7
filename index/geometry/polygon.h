/* A layer's polygon: its WKB, which is read in place, with an edge tree over it. */
#pragma once
#include "index/geometry/edge_tree.h"

/* Empty when zeroed. */
typedef struct {
    gs_edge_tree edges; /* its vertices are the WKB */
    size_t wkb_size;
    double area; /* to the last bit as GEOS computes it, so that near ties fall the same way */
} gs_polygon;

/* Borrows `wkb`. False unless it is a polygon or a multipolygon in normal form. The caller frees
 * `out->edges`, even on failure. */
bool gs_polygon_read(gs_bytes wkb, gs_polygon *out);

static inline gs_bytes gs_polygon_wkb(const gs_polygon *polygon)
{
    return (gs_bytes){polygon->edges.vertices, polygon->wkb_size};
}

static inline gs_extent gs_polygon_extent(const gs_polygon *polygon)
{
    return polygon->edges.nodes[0].extent;
}
