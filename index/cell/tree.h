/* A k-d tree of sectors in earth-centred coordinates, where the antimeridian and the poles are
 * places like any other. */
#pragma once
#include "index/geometry/wgs84.h"
#include "index/load/cell_file.h"

enum {
    GS_UNITS_PER_METRE = 256, /* the most that lets the globe fit in 32 bits */
    GS_LEAF_SECTORS = 12,
};

typedef struct {
    int32_t at[3];
    float azimuth_deg, width_deg;
    uint32_t row;
} gs_sector;

typedef struct {
    int32_t at, axis;
} gs_split;

/* Empty when zeroed. A run of more than GS_LEAF_SECTORS has a split, with the first `count / 2` of
 * its sectors on the low side. The splits of split n's two halves are 2n + 1 and 2n + 2. */
typedef struct {
    GS_LIST(gs_sector) sectors;
    gs_split *splits;
} gs_site_tree;

/* In the tree's units. */
void gs_earth_centred(gs_position position, double at[3]);

void gs_site_tree_add(gs_site_tree *tree, gs_position site, float azimuth_deg, float width_deg,
                      uint32_t row);
void gs_site_tree_finish(gs_site_tree *tree);
void gs_site_tree_free(gs_site_tree *tree);
