/* Edges, straight in longitude and latitude, under a tree of boxes. The edges of a ring follow each
 * other, so boxes around runs of them are tight without any sorting. */
#pragma once
#include "index/geometry/antimeridian.h"
#include "index/grid/geosot.h"

typedef struct {
    gs_position from, to; /* the same for a point */
} gs_edge;

/* Nodes are stored parent first. */
typedef struct {
    gs_box box;
    uint32_t after;      /* the next node that is not below this one */
    uint32_t first, end; /* a leaf's edges; none for other nodes */
} gs_edge_node;

/* Empty when zeroed. */
typedef struct {
    gs_edge *items;
    size_t count, capacity;
    GS_LIST(gs_edge_node) nodes;
} gs_edges;

/* Call once, when all have been added. */
void gs_edges_index(gs_edges *edges);
void gs_edges_free(gs_edges *edges);

static inline bool gs_boxes_meet(const gs_box *a, const gs_box *b)
{
    return (a->west_deg <= b->east_deg) & (a->east_deg >= b->west_deg) &
           (a->south_deg <= b->north_deg) & (a->north_deg >= b->south_deg);
}

/* The next leaf that meets `box`, or NULL. `*cursor` starts at 0. */
static inline const gs_edge_node *gs_edges_next(const gs_edges *edges, const gs_box *box,
                                                size_t *cursor)
{
    while (*cursor < edges->nodes.count) {
        const gs_edge_node *node = &edges->nodes.items[*cursor];
        bool meets = gs_boxes_meet(&node->box, box);
        *cursor = meets ? *cursor + 1 : node->after;
        if (meets && node->end > 0)
            return node;
    }
    return NULL;
}

typedef enum {
    GS_OUTSIDE,
    GS_ON_BORDER,
    GS_INSIDE,
} gs_side;

/* As GEOS has it. The first `ring_edges` are those of a valid area; no others have an inside. */
gs_side gs_edges_locate(const gs_edges *edges, size_t ring_edges, gs_position point);
