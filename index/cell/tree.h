/* A tree of boxes around sectors in earth-centred coordinates, where the antimeridian and the poles
 * are places like any other. Each node has eight children, which a search measures at once. */
#pragma once
#include "index/geometry/directions.h"
#include "index/geometry/wgs84.h"
#include "index/load/cell_file.h"

enum {
    GS_UNITS_PER_METRE = 256, /* the most that lets the globe fit in 32 bits */
    GS_TREE_LANES = 8,
    GS_TREE_LEVELS = 11, /* enough for 2^32 sectors */
};

typedef struct {
    int32_t at[3];
    float azimuth_deg, width_deg;
    uint32_t row;
} gs_sector;

/* A lane that is not used lies at the Earth's centre, out of every search's reach. */
typedef struct {
    int32_t at[3][GS_TREE_LANES];
    float azimuth_deg[GS_TREE_LANES], width_deg[GS_TREE_LANES];
    uint32_t row[GS_TREE_LANES];
} gs_site_leaf;

/* A lane that is not used lies at infinity, so that it is never the nearest. */
typedef struct {
    float low[3][GS_TREE_LANES], high[3][GS_TREE_LANES];
} gs_site_node;

/* Empty when zeroed. Level 0 is the leaves, and the last has one node, the root. The children of
 * node n are those from 8n to 8n + 7 on the level below. */
typedef struct {
    GS_LIST(gs_sector) added; /* until the tree is finished, when they become the leaves */
    gs_site_leaf *leaves;
    gs_site_node *nodes[GS_TREE_LEVELS]; /* from level 1 on */
    size_t root_level;
} gs_site_tree;

static inline gs_sector gs_site_leaf_sector(const gs_site_leaf *leaf, size_t lane)
{
    return (gs_sector){{leaf->at[0][lane], leaf->at[1][lane], leaf->at[2][lane]},
                       leaf->azimuth_deg[lane],
                       leaf->width_deg[lane],
                       leaf->row[lane]};
}

/* As gs_directions_of, but on the ellipsoid and in the tree's units. */
void gs_earth_centred(const double *lon_deg, const double *lat_deg, size_t count,
                      gs_directions *out);

void gs_site_tree_add(gs_site_tree *tree, gs_position site, float azimuth_deg, float width_deg,
                      uint32_t row);
void gs_site_tree_finish(gs_site_tree *tree);
void gs_site_tree_free(gs_site_tree *tree);
