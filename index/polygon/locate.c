/* Look-ups. Points go through each step a block at a time, so that their cache misses overlap, and
 * are sorted into lists for the next step by arithmetic, since branches would be mispredicted. */
#include "index/polygon/layer_internal.h"

#include <math.h>

/* These are compiled anew within each locator, with its instructions. */
#define KERNEL static inline __attribute__((always_inline))

enum {
    BLOCK_POINTS = 512,
    FRACTION_BITS = 52 - GS_PLANE_BITS,
    LEAVES_AHEAD = 12,
    /* In a leaf's units: one for the point's rounding, one for the edge's, one for the plane's. */
    LEAF_ERROR = 3,
};

typedef struct {
    uint64_t x[BLOCK_POINTS], y[BLOCK_POINTS]; /* in the plane, with FRACTION_BITS */
    const char *tree[BLOCK_POINTS];            /* what the slot's offset counts from */
    gs_slot slot[BLOCK_POINTS];
    uint32_t shift[BLOCK_POINTS]; /* the slot's square is 2^shift wide, fraction included */
    uint32_t doubtful[BLOCK_POINTS];
    uint32_t listed[BLOCK_POINTS + LEAVES_AHEAD];
} block;

/* ---- The slow and exact way ---- */

/* Periods exclude their end, so an event at GS_END_OF_TIME is moved just before it. */
KERNEL int64_t before_the_end(int64_t time_us)
{
    return GS_MIN(time_us, GS_END_OF_TIME - 1);
}

KERNEL gs_slot table_slot(const gs_tile_directory *directory, uint32_t x, uint32_t y)
{
    uint32_t column =
        GS_MAX(x >> directory->bits, directory->first_column) - directory->first_column;
    uint32_t row = GS_MAX(y >> directory->bits, directory->first_row) - directory->first_row;
    const gs_slot *table = (const void *)directory->slots.data;
    return table[GS_MIN(row, directory->height - 1) * directory->width +
                 GS_MIN(column, directory->width - 1)];
}

KERNEL gs_slot child_slot(const char *tree, gs_slot node, uint64_t x, uint64_t y, uint32_t shift)
{
    const gs_slot *slots = (const void *)(tree + gs_slot_offset(node));
    return slots[(y >> shift) % GS_NODE_SIDE * GS_NODE_SIDE + (x >> shift) % GS_NODE_SIDE];
}

static const gs_tile *tile_at(const gs_tile_directory *directory, uint32_t x, uint32_t y)
{
    gs_slot slot = table_slot(directory, x, y);
    for (uint32_t bits = directory->bits; (slot & GS_SLOT_KIND) == GS_SLOT_NODE;)
        slot = child_slot(directory->slots.data, slot, x, y, bits -= GS_NODE_BITS);
    return directory->tiles.items[gs_slot_answer(slot)].tile;
}

static uint32_t test_members(const gs_layer *layer, gs_position point, int64_t time_us)
{
    const gs_tile *tile = tile_at(
        &layer->directory, (uint32_t)(point.lon_deg * GS_PLANE_UNITS_PER_DEG + GS_PLANE_ORIGIN),
        (uint32_t)(point.lat_deg * GS_PLANE_UNITS_PER_DEG + GS_PLANE_ORIGIN));
    for (const gs_tile_member *m = tile->members; m < tile->members + tile->contender_count; m++) {
        const gs_polygon_version *version = &layer->versions.items[m->version];
        if (point.lon_deg >= m->extent.west && point.lon_deg <= m->extent.east &&
            point.lat_deg >= m->extent.south && point.lat_deg <= m->extent.north &&
            gs_period_holds(version->period, time_us) &&
            gs_edge_tree_locate(&version->polygon->edges, point) != GS_OUTSIDE)
            return m->version;
    }
    return GS_NO_VERSION;
}

static uint32_t locate_exactly(const gs_layer *layer, const gs_points *points, size_t i)
{
    gs_position point = {points->lon_deg[i], points->lat_deg[i]};
    if (!(fabs(point.lon_deg) <= 180 && fabs(point.lat_deg) <= 90))
        return GS_NO_VERSION;
    int64_t time_us = before_the_end(points->time_us[i]);
    uint32_t found = test_members(layer, point, time_us);
    if (fabs(point.lon_deg) < 180)
        return found;
    uint32_t across = test_members(layer, (gs_position){-point.lon_deg, point.lat_deg}, time_us);
    if (found == GS_NO_VERSION || across == GS_NO_VERSION)
        return GS_MIN(found, across);
    return gs_polygon_versions_rank(&layer->versions, found, across) <= 0 ? found : across;
}

/* ---- The fast way, which knows when it cannot be sure ---- */

/* From 2^28 to 2^29, a double's mantissa is the coordinate in fixed point. */
KERNEL uint64_t to_fixed_point(double deg)
{
    double raised = deg * GS_PLANE_UNITS_PER_DEG + (GS_PLANE_ORIGIN + (1U << GS_PLANE_BITS));
    uint64_t bits;
    memcpy(&bits, &raised, sizeof bits);
    return bits & ((UINT64_C(1) << 52U) - 1);
}

KERNEL bool is_near_line(uint64_t coordinate)
{
    const uint32_t unit = 1U << FRACTION_BITS, error = (uint32_t)(GS_PLANE_ERROR * unit);
    return ((uint32_t)coordinate + error) % unit < 2 * error;
}

KERNEL void place_point(block *restrict b, size_t i, double lon_deg, double lat_deg)
{
    b->x[i] = to_fixed_point(lon_deg);
    b->y[i] = to_fixed_point(lat_deg);
    bool ordinary = isless(fabs(lon_deg), 180) & isless(fabs(lat_deg), 90);
    b->doubtful[i] = (uint32_t)!ordinary | is_near_line(b->x[i]) | is_near_line(b->y[i]);
}

KERNEL void place_points(block *restrict b, const double *restrict lon_deg,
                         const double *restrict lat_deg, size_t count)
{
    /* A loop is vectorised only if nothing can be left over. */
    size_t whole = count & ~(size_t)15;
    for (size_t i = 0; i < whole; i++)
        place_point(b, i, lon_deg[i], lat_deg[i]);
    for (size_t i = whole; i < count; i++)
        place_point(b, i, lon_deg[i], lat_deg[i]);
}

/* Gives point `i` its next slot, and lists it if that is a node. Returns the list's new length. */
KERNEL size_t step_to(block *b, uint32_t i, gs_slot slot, size_t listed)
{
    uint32_t is_node = (slot & GS_SLOT_KIND) == GS_SLOT_NODE;
    __builtin_prefetch(b->tree[i] + (slot & -is_node));
    b->slot[i] = slot;
    b->listed[listed] = i;
    return listed + is_node;
}

KERNEL void descend(block *b, size_t listed)
{
    while (listed > 0) {
        size_t count = listed;
        listed = 0;
        for (size_t k = 0; k < count; k++) {
            uint32_t i = b->listed[k], shift = b->shift[i] -= GS_NODE_BITS;
            listed =
                step_to(b, i, child_slot(b->tree[i], b->slot[i], b->x[i], b->y[i], shift), listed);
        }
    }
}

KERNEL void find_slots(const gs_tile_directory *shared, block *b, size_t count)
{
    /* A copy, which no store to the block can change. */
    const gs_tile_directory directory = *shared;
    size_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        b->tree[i] = directory.slots.data;
        b->shift[i] = directory.bits + FRACTION_BITS;
        gs_slot slot = table_slot(&directory, (uint32_t)(b->x[i] >> FRACTION_BITS),
                                  (uint32_t)(b->y[i] >> FRACTION_BITS));
        listed = step_to(b, i, slot, listed);
    }
    descend(b, listed);

    listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const gs_tile_entry *entry = &directory.tiles.items[gs_slot_answer(b->slot[i])];
        b->tree[i] = (const char *)entry->tile;
        b->shift[i] = entry->square.bits + FRACTION_BITS;
        listed = step_to(b, i, entry->root, listed);
    }
    descend(b, listed);
}

/* The polygons entered or left on the way from the leaf's corner up its west side and then east to
 * the point, by the first `count` of 16 edges. Sets `doubtful` if the point is near one. */
KERNEL uint16_t cross_edges(const int16_t *coordinates, size_t stride, int16_t count, int16_t x,
                            int16_t y, uint32_t *doubtful)
{
    static const int16_t lane[GS_LEAF_LANES] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                8, 9, 10, 11, 12, 13, 14, 15};
    int16_t crossed = 0, near = 0;
    for (size_t i = 0; i < GS_LEAF_LANES; i++) {
        int16_t x0 = (int16_t)(coordinates[i] - x), y0 = (int16_t)(coordinates[stride + i] - y);
        int16_t x1 = (int16_t)(coordinates[2 * stride + i] - x),
                y1 = (int16_t)(coordinates[3 * stride + i] - y);
        int16_t south = GS_MIN(y0, y1), north = GS_MAX(y0, y1);
        int16_t polygons = (int16_t)(coordinates[4 * stride + i] & -(lane[i] < count));
        int32_t side = (int32_t)((uint32_t)(x0 * y1) - (uint32_t)(y0 * x1));

        bool on_west_side = (coordinates[i] == 0) & (y0 <= 0);
        bool on_the_way = ((y0 <= 0) != (y1 <= 0)) & ((side < 0) != (y1 <= 0));
        crossed = (int16_t)(crossed ^ (polygons & -(on_west_side != on_the_way)));

        uint16_t length = (uint16_t)(x1 - x0 + north - south);
        bool by_box = (GS_MAX(x0, south) <= LEAF_ERROR) & (GS_MIN(x1, north) >= -LEAF_ERROR);
        near = (int16_t)(near | (polygons & -(by_box & (abs(side) <= LEAF_ERROR * length))));
    }
    *doubtful |= near != 0;
    return (uint16_t)crossed;
}

KERNEL uint32_t test_leaf(block *b, uint32_t i, const int64_t *time_us)
{
    const gs_leaf *leaf = (const void *)(b->tree[i] + gs_slot_offset(b->slot[i]));
    const int16_t *coordinates = (const void *)(leaf->versions + leaf->version_count + 1);
    size_t edges = leaf->edge_count;
    uint32_t shift = b->shift[i] - GS_LEAF_BITS, inside = leaf->at_corner;
    int16_t x = (int16_t)((b->x[i] >> shift) % (1U << GS_LEAF_BITS));
    int16_t y = (int16_t)((b->y[i] >> shift) % (1U << GS_LEAF_BITS));
    for (size_t first = 0; first < edges; first += GS_LEAF_LANES)
        inside ^= cross_edges(coordinates + first, edges, (int16_t)(edges - first), x, y,
                              &b->doubtful[i]);

    for (uint32_t k = 0; leaf->dated && k < leaf->version_count; k++) {
        gs_period period;
        memcpy(&period, (const char *)(coordinates + 5 * edges) + k * sizeof period, sizeof period);
        inside &= ~((uint32_t)!gs_period_holds(period, before_the_end(time_us[i])) << k);
    }
    return leaf->versions[__builtin_ctz(inside | 1U << leaf->version_count)];
}

KERNEL void prefetch_leaf(const block *b, uint32_t i)
{
    const char *leaf = b->tree[i] + gs_slot_offset(b->slot[i]);
    for (size_t line = 0; line < 3; line++)
        __builtin_prefetch(leaf + line * GS_TILE_ALIGNMENT);
}

KERNEL void read_answers(block *b, size_t count, const int64_t *time_us, uint32_t *versions)
{
    size_t leaves = 0;
    for (uint32_t i = 0; i < count; i++) {
        versions[i] = gs_slot_answer(b->slot[i]);
        b->doubtful[i] |= (b->slot[i] & GS_SLOT_KIND) == GS_SLOT_CROWDED;
        b->listed[leaves] = i;
        leaves += (b->slot[i] & GS_SLOT_KIND) == GS_SLOT_LEAF;
    }
    for (size_t k = 0; k < GS_MIN(leaves, LEAVES_AHEAD); k++)
        prefetch_leaf(b, b->listed[k]);
    for (size_t k = 0; k < leaves; k++) {
        if (k + LEAVES_AHEAD < leaves)
            prefetch_leaf(b, b->listed[k + LEAVES_AHEAD]);
        versions[b->listed[k]] = test_leaf(b, b->listed[k], time_us);
    }
}

KERNEL void locate(const gs_layer *layer, const gs_points *points, uint32_t *versions)
{
    block b;
    for (size_t first = 0; first < points->rows; first += BLOCK_POINTS) {
        size_t count = GS_MIN(BLOCK_POINTS, points->rows - first);
        place_points(&b, points->lon_deg + first, points->lat_deg + first, count);
        find_slots(&layer->directory, &b, count);
        read_answers(&b, count, points->time_us + first, versions + first);
        for (size_t i = 0; i < count; i++)
            if (b.doubtful[i])
                versions[first + i] = locate_exactly(layer, points, first + i);
    }
}

/* ---- One source, several instruction sets ---- */

static void locate_portable(const gs_layer *layer, const gs_points *points, uint32_t *versions)
{
    locate(layer, points, versions);
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2"))) static void
locate_avx2(const gs_layer *layer, const gs_points *points, uint32_t *versions)
{
    locate(layer, points, versions);
}

__attribute__((target("avx512bw,avx512vl,bmi,bmi2"))) static void
locate_avx512(const gs_layer *layer, const gs_points *points, uint32_t *versions)
{
    locate(layer, points, versions);
}
#endif

const gs_locator *gs_locators(size_t *count)
{
    static const gs_locator all[] = {
#ifdef __x86_64__
        {"AVX-512", locate_avx512},
        {"AVX2", locate_avx2},
#endif
        {"portable", locate_portable},
    };
    *count = 1;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        *count = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") ? 3 : 2;
#endif
    return all + GS_COUNT(all) - *count;
}

void gs_layer_locate(const gs_layer *layer, const gs_points *points, uint32_t *versions)
{
    size_t count;
    gs_locators(&count)->locate(layer, points, versions);
}
