/* A tree of boxes over a shape's edges, and the exact point-in-polygon test that layers and SQL
 * share. Edges are straight in longitude and latitude. Those of a path follow each other, so boxes
 * around consecutive edges are tight without any sorting. */
#pragma once
#include "core/buffer.h"
#include "index/geometry/box.h"

/* A box in half the memory of a gs_box, and a little larger than what it holds. */
typedef struct {
    float west, south, east, north;
} gs_extent;

typedef struct {
    gs_position from, to; /* the same for a point */
} gs_edge;

/* A ring or a line: `edge_count + 1` positions in a row, from byte `offset` of the vertices on. */
typedef struct {
    size_t offset, edge_count;
    bool is_ring; /* of a valid area; other paths have no inside */
} gs_edge_path;

typedef GS_LIST(gs_edge_path) gs_edge_paths;

typedef struct {
    gs_extent extent;
    union {
        uint32_t offset;      /* of a leaf, which is a part of one path */
        uint32_t descendants; /* of any other node; they follow it */
    };
    uint16_t edge_count; /* 0 unless it is a leaf */
    bool is_ring;
} gs_edge_node;

/* Empty when zeroed. */
typedef struct {
    const char *vertices; /* borrowed, and not aligned, so that WKB serves as it is */
    gs_edge_node *nodes;  /* the root first */
    uint32_t node_count, edge_count;
} gs_edge_tree;

/* A leaf holds up to `leaf_edges`: fewer make searches faster and the tree larger. */
gs_edge_tree gs_edge_tree_new(const void *vertices, const gs_edge_paths *paths, size_t leaf_edges);
void gs_edge_tree_free(gs_edge_tree *tree);

/* The same answer as GEOS gives, for every point. */
gs_side gs_edge_tree_locate(const gs_edge_tree *tree, gs_position point);

/* The offsets of all `edge_count` edges. The caller frees them. */
uint32_t *gs_edge_tree_offsets(const gs_edge_tree *tree);

static inline uint32_t gs_edge_offset(const gs_edge_node *leaf, size_t i)
{
    return leaf->offset + (uint32_t)(i * sizeof(gs_position));
}

static inline gs_position gs_vertex_at(const char *vertices, size_t offset)
{
    gs_position vertex;
    memcpy(&vertex, vertices + offset, sizeof vertex);
    return vertex;
}

static inline gs_edge gs_edge_at(const gs_edge_tree *tree, size_t offset)
{
    return (gs_edge){gs_vertex_at(tree->vertices, offset),
                     gs_vertex_at(tree->vertices, offset + sizeof(gs_position))};
}

/* How many nodes a search steps over to leave out `node` and all below it. */
static inline size_t gs_edge_node_size(const gs_edge_node *node)
{
    return node->edge_count > 0 ? 1 : 1 + node->descendants;
}

/* The next leaf that may touch `box`, or NULL. `*cursor` starts at 0. */
static inline const gs_edge_node *gs_edge_tree_next(const gs_edge_tree *tree, gs_box box,
                                                    size_t *cursor)
{
    /* Rounding cannot carry a side past another float, so no leaf is missed. */
    gs_extent wanted = {(float)box.west_deg, (float)box.south_deg, (float)box.east_deg,
                        (float)box.north_deg};
    while (*cursor < tree->node_count) {
        const gs_edge_node *node = &tree->nodes[*cursor];
        bool touches = (node->extent.west <= wanted.east) & (node->extent.east >= wanted.west) &
                       (node->extent.south <= wanted.north) & (node->extent.north >= wanted.south);
        *cursor += touches ? 1 : gs_edge_node_size(node);
        if (touches && node->edge_count > 0)
            return node;
    }
    return NULL;
}
