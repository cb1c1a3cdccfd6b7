#include "index/cell/tree.h"

#include "core/random.h"

#include <math.h>

enum {
    AXIS_SAMPLES = 32
};

void gs_earth_centred(gs_position position, double at[3])
{
    gs_vector metres = gs_vector_at(position);
    at[0] = metres.x * GS_UNITS_PER_METRE;
    at[1] = metres.y * GS_UNITS_PER_METRE;
    at[2] = metres.z * GS_UNITS_PER_METRE;
}

void gs_site_tree_add(gs_site_tree *tree, gs_position site, float azimuth_deg, float width_deg,
                      uint32_t row)
{
    double at[3];
    gs_earth_centred(site, at);
    *gs_list_add(&tree->sectors) = (gs_sector){
        {(int32_t)lrint(at[0]), (int32_t)lrint(at[1]), (int32_t)lrint(at[2])},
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

static void divide(gs_split *splits, size_t node, gs_sector *sectors, size_t count,
                   gs_random *random)
{
    if (count <= GS_LEAF_SECTORS)
        return;
    size_t half = count / 2;
    int axis = widest_axis(sectors, count);
    select_rank(sectors, count, half, axis, random);
    splits[node] = (gs_split){sectors[half].at[axis], axis};
    divide(splits, 2 * node + 1, sectors, half, random);
    divide(splits, 2 * node + 2, sectors + half, count - half, random);
}

static size_t split_count(const gs_site_tree *tree)
{
    size_t leaves = 1;
    while (leaves * GS_LEAF_SECTORS < tree->sectors.count)
        leaves *= 2;
    return leaves - 1;
}

void gs_site_tree_finish(gs_site_tree *tree)
{
    gs_random random = {0};
    tree->sectors.capacity = tree->sectors.count;
    tree->sectors.items = gs_resize(tree->sectors.items, tree->sectors.count, sizeof(gs_sector));
    tree->splits = gs_alloc(split_count(tree), sizeof *tree->splits);
    divide(tree->splits, 0, tree->sectors.items, tree->sectors.count, &random);
}

void gs_site_tree_free(gs_site_tree *tree)
{
    free(tree->sectors.items);
    free(tree->splits);
}
