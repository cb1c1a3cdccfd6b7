#include "index/cell/tree.h"

#include "core/random.h"

#include <assert.h>
#include <math.h>

enum {
    AXIS_SAMPLES = 32
};

static_assert(sizeof(gs_site_leaf) == sizeof(gs_sector[GS_TREE_LANES]), "leaves replace sectors");

void gs_earth_centred(const double *lon_deg, const double *lat_deg, size_t count,
                      gs_directions *out)
{
    gs_directions_of(lon_deg, lat_deg, count, out);
    for (size_t i = 0; i < count; i++) {
        double normal = gs_normal_radius_m(out->z[i]) * GS_UNITS_PER_METRE;
        out->x[i] *= normal;
        out->y[i] *= normal;
        out->z[i] *= normal * (1 - GS_WGS84_ECCENTRICITY2);
    }
}

void gs_site_tree_add(gs_site_tree *tree, gs_position site, float azimuth_deg, float width_deg,
                      uint32_t row)
{
    gs_directions at;
    gs_earth_centred(&site.lon_deg, &site.lat_deg, 1, &at);
    *gs_list_add(&tree->added) = (gs_sector){
        {(int32_t)lrint(*at.x), (int32_t)lrint(*at.y), (int32_t)lrint(*at.z)},
        azimuth_deg,
        width_deg,
        row,
    };
}

static int widest_axis(const gs_sector *sectors, size_t count)
{
    int widest = 0;
    int64_t widest_extent = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t low = INT32_MAX, high = INT32_MIN;
        for (size_t i = 0; i < count; i += 1 + count / AXIS_SAMPLES) {
            low = GS_MIN(low, sectors[i].at[axis]);
            high = GS_MAX(high, sectors[i].at[axis]);
        }
        if (high - low > widest_extent) {
            widest = axis;
            widest_extent = high - low;
        }
    }
    return widest;
}

/* Moves those below `bound` to the front and counts them. It swaps at every step, since a branch
 * here would be mispredicted half the time. */
static size_t partition(gs_sector *sectors, size_t count, int axis, int32_t bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        gs_sector sector = sectors[i];
        int32_t at = sectors[i].at[axis];
        sectors[i] = sectors[below];
        sectors[below] = sector;
        below += at < bound;
    }
    return below;
}

/* Puts the sector of rank `rank` in its place, with none greater before it and none less after. */
static void select_rank(gs_sector *sectors, size_t count, size_t rank, int axis, gs_random *random)
{
    while (count > 1) {
        int32_t pivot = sectors[gs_random_below(random, count)].at[axis];
        size_t below = partition(sectors, count, axis, pivot);
        if (below == 0) {
            below = partition(sectors, count, axis, pivot + 1);
            if (rank < below)
                return;
        }
        if (rank < below) {
            count = below;
        } else {
            sectors += below;
            count -= below;
            rank -= below;
        }
    }
}

static size_t parts_of(size_t count, size_t part_size)
{
    return (count + part_size - 1) / part_size;
}

/* Orders sectors as a k-d tree does, but cuts only between whole subtrees. */
static void divide(gs_sector *sectors, size_t count, gs_random *random)
{
    if (count <= GS_TREE_LANES)
        return;
    size_t subtree = GS_TREE_LANES;
    while (subtree * GS_TREE_LANES < count)
        subtree *= GS_TREE_LANES;
    size_t half = parts_of(count, subtree) / 2 * subtree;
    select_rank(sectors, count, half, widest_axis(sectors, count), random);
    divide(sectors, half, random);
    divide(sectors + half, count - half, random);
}

static gs_site_node *new_level(size_t count)
{
    gs_site_node *level = gs_resize(NULL, count, sizeof *level);
    for (gs_site_node *node = level; node < level + count; node++) {
        for (size_t lane = 0; lane < GS_TREE_LANES; lane++) {
            for (int axis = 0; axis < 3; axis++) {
                node->low[axis][lane] = INFINITY;
                node->high[axis][lane] = -INFINITY;
            }
        }
    }
    return level;
}

static void widen(gs_site_node *level, size_t child, int axis, float low, float high)
{
    gs_site_node *node = &level[child / GS_TREE_LANES];
    size_t lane = child % GS_TREE_LANES;
    node->low[axis][lane] = GS_MIN(node->low[axis][lane], low);
    node->high[axis][lane] = GS_MAX(node->high[axis][lane], high);
}

/* Adds the level above the root's, whose nodes have `lanes` lanes in use between them. */
static void add_level(gs_site_tree *tree, size_t lanes)
{
    size_t below = tree->root_level++;
    gs_site_node *level = tree->nodes[tree->root_level] =
        new_level(parts_of(parts_of(lanes, GS_TREE_LANES), GS_TREE_LANES));
    for (size_t i = 0; i < lanes; i++) {
        size_t child = i / GS_TREE_LANES, lane = i % GS_TREE_LANES;
        for (int axis = 0; axis < 3; axis++) {
            if (below == 0) {
                float at = (float)tree->leaves[child].at[axis][lane];
                widen(level, child, axis, at, at);
            } else {
                const gs_site_node *node = &tree->nodes[below][child];
                widen(level, child, axis, node->low[axis][lane], node->high[axis][lane]);
            }
        }
    }
}

/* In place, since a list may have tens of millions of cells. */
static gs_site_leaf *turn_into_leaves(gs_sector *sectors, size_t count)
{
    char *memory = gs_resize(sectors, parts_of(count, GS_TREE_LANES), sizeof(gs_site_leaf));
    for (size_t first = 0; first < count; first += GS_TREE_LANES) {
        gs_sector some[GS_TREE_LANES] = {0};
        char *place = memory + first * sizeof *some;
        memcpy(some, place, GS_MIN(count - first, GS_TREE_LANES) * sizeof *some);
        gs_site_leaf leaf;
        for (size_t lane = 0; lane < GS_TREE_LANES; lane++) {
            for (int axis = 0; axis < 3; axis++)
                leaf.at[axis][lane] = some[lane].at[axis];
            leaf.azimuth_deg[lane] = some[lane].azimuth_deg;
            leaf.width_deg[lane] = some[lane].width_deg;
            leaf.row[lane] = some[lane].row;
        }
        memcpy(place, &leaf, sizeof leaf);
    }
    return (gs_site_leaf *)(void *)memory;
}

void gs_site_tree_finish(gs_site_tree *tree)
{
    size_t count = tree->added.count;
    divide(tree->added.items, count, &(gs_random){0});
    *tree = (gs_site_tree){.leaves = turn_into_leaves(tree->added.items, count)};
    for (size_t lanes = count; lanes > GS_TREE_LANES; lanes = parts_of(lanes, GS_TREE_LANES))
        add_level(tree, lanes);
}

void gs_site_tree_free(gs_site_tree *tree)
{
    free(tree->added.items);
    free(tree->leaves);
    for (size_t level = 1; level <= tree->root_level; level++)
        free(tree->nodes[level]);
}
