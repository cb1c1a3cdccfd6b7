#include "index/polygon/tile.h"

#include <math.h>

enum {
    LEAF_SIDE = 1 << GS_LEAF_BITS,
    MAX_DEPTH = GS_PLANE_BITS / GS_NODE_BITS,
    MAX_TILE_BYTES = 1 << 30,
};

typedef struct {
    uint64_t polygons;
    gs_slot slot;
} edgeless_leaf;

typedef struct {
    uint32_t versions[GS_PATCH_POLYGONS];
    gs_period periods[GS_PATCH_POLYGONS];
    uint64_t dated;
    gs_buffer bytes;
    GS_LIST(edgeless_leaf) edgeless;
    gs_patch halves[2], rows[GS_NODE_SIDE], children[MAX_DEPTH][GS_NODE_SLOTS];
} builder;

static int lowest_bit(uint64_t bits)
{
    return __builtin_ctzll(bits);
}

static uint32_t align_end(gs_buffer *bytes, size_t alignment)
{
    size_t padding = -bytes->size % alignment;
    memset(gs_buffer_extend(bytes, padding), 0, padding);
    return (uint32_t)bytes->size;
}

/* Drops the polygons that lose, all their life, to one that fills the patch. Returns the others. */
static uint64_t drop_hidden(const builder *b, gs_patch *patch)
{
    uint64_t edged = 0;
    for (size_t i = 0; i < patch->segments.count; i++)
        edged |= patch->segments.items[i].polygons;
    uint64_t present = edged | patch->at_corner, visible = present;
    for (uint64_t filling = present & ~edged; filling; filling &= filling - 1) {
        int winner = lowest_bit(filling);
        for (uint64_t worse = visible & ~UINT64_C(1) << winner; worse; worse &= worse - 1)
            if (gs_period_covers(b->periods[winner], b->periods[lowest_bit(worse)]))
                visible ^= UINT64_C(1) << lowest_bit(worse);
    }
    if (visible == present && edged)
        return visible;

    size_t kept = 0;
    for (size_t i = 0; i < patch->segments.count; i++) {
        patch->segments.items[i].polygons &= visible;
        if (patch->segments.items[i].polygons)
            patch->segments.items[kept++] = patch->segments.items[i];
    }
    patch->segments.count = kept;
    return visible;
}

/* Closes up the gaps that the polygons not in `visible` leave. */
static uint16_t renumber(uint64_t polygons, uint64_t visible)
{
    unsigned packed = 0;
    for (unsigned bit = 1; visible; visible &= visible - 1, bit *= 2)
        packed |= polygons & visible & -visible ? bit : 0;
    return (uint16_t)packed;
}

/* Only what lies on a side may come out as lying on it. */
static int16_t to_leaf(double units, uint32_t corner, double scale)
{
    double scaled = (units - corner) * scale;
    return (int16_t)(scaled > 0 && scaled < 1 ? 1 : scaled);
}

static void write_edges(builder *b, const gs_patch *patch, gs_square square, uint64_t visible)
{
    size_t count = patch->segments.count;
    double scale = (double)LEAF_SIDE / (1U << square.bits);
    int16_t *coordinates = gs_buffer_extend(&b->bytes, 5 * count * sizeof *coordinates);
    for (size_t i = 0; i < count; i++) {
        const gs_segment *segment = &patch->segments.items[i];
        coordinates[i] = to_leaf(segment->from[GS_AXIS_X], square.x, scale);
        coordinates[count + i] = to_leaf(segment->from[GS_AXIS_Y], square.y, scale);
        coordinates[2 * count + i] = to_leaf(segment->to[GS_AXIS_X], square.x, scale);
        coordinates[3 * count + i] = to_leaf(segment->to[GS_AXIS_Y], square.y, scale);
        coordinates[4 * count + i] = (int16_t)renumber(segment->polygons, visible);
    }
}

static gs_slot write_leaf(builder *b, const gs_patch *patch, gs_square square, uint64_t visible)
{
    if (patch->segments.count > UINT8_MAX || __builtin_popcountll(visible) > GS_LEAF_VERSIONS)
        return GS_SLOT_CROWDED;
    uint32_t offset = align_end(&b->bytes, _Alignof(gs_leaf));
    gs_leaf leaf = {renumber(patch->at_corner, visible), (uint8_t)patch->segments.count,
                    (uint8_t)__builtin_popcountll(visible), (visible & b->dated) != 0};
    gs_buffer_append(&b->bytes, &leaf, sizeof leaf);
    for (uint64_t rest = visible; rest; rest &= rest - 1)
        gs_buffer_append(&b->bytes, &b->versions[lowest_bit(rest)], sizeof(uint32_t));
    gs_buffer_append(&b->bytes, &(uint32_t){GS_NO_VERSION}, sizeof(uint32_t));
    write_edges(b, patch, square, visible);
    for (uint64_t rest = leaf.dated ? visible : 0; rest; rest &= rest - 1)
        gs_buffer_append(&b->bytes, &b->periods[lowest_bit(rest)], sizeof(gs_period));
    return offset | GS_SLOT_LEAF;
}

/* Where no border passes, only the time can matter, and many squares share one leaf. */
static gs_slot write_edgeless(builder *b, const gs_patch *patch, gs_square square, uint64_t visible)
{
    if (!(visible & b->dated))
        return gs_slot_of(visible ? b->versions[lowest_bit(visible)] : GS_NO_VERSION);
    for (size_t i = 0; i < b->edgeless.count; i++)
        if (b->edgeless.items[i].polygons == visible)
            return b->edgeless.items[i].slot;
    gs_slot slot = write_leaf(b, patch, square, visible);
    *gs_list_add(&b->edgeless) = (edgeless_leaf){visible, slot};
    return slot;
}

static void cut_in_four(builder *b, const gs_patch *patch, const uint32_t corner[2], gs_axis axis,
                        uint32_t step, gs_patch quarters[4])
{
    uint32_t start = corner[axis];
    gs_patch_cut(patch, corner, axis, start + 2 * step, &b->halves[0], &b->halves[1]);
    gs_patch_cut(&b->halves[0], corner, axis, start + step, &quarters[0], &quarters[1]);
    gs_patch_cut(&b->halves[1], corner, axis, start + 3 * step, &quarters[2], &quarters[3]);
}

/* Returns how many segments the children have between them. */
static size_t cut_in_sixteen(builder *b, const gs_patch *patch, gs_square square,
                             gs_patch *children)
{
    uint32_t step = 1U << (square.bits - GS_NODE_BITS);
    cut_in_four(b, patch, (uint32_t[]){square.x, square.y}, GS_AXIS_Y, step, b->rows);
    for (uint32_t row = 0; row < GS_NODE_SIDE; row++)
        cut_in_four(b, &b->rows[row], (uint32_t[]){square.x, square.y + row * step}, GS_AXIS_X,
                    step, &children[(size_t)row * GS_NODE_SIDE]);
    size_t count = 0;
    for (size_t i = 0; i < GS_NODE_SLOTS; i++)
        count += children[i].segments.count;
    return count;
}

/* Whether the patch may hold a ring too small for a leaf's 14-bit coordinates to resolve. */
static bool may_hold_tiny_ring(const gs_patch *patch, gs_square square)
{
    double length = 0;
    for (size_t i = 0; i < patch->segments.count; i++) {
        const gs_segment *segment = &patch->segments.items[i];
        length += fabs(segment->to[0] - segment->from[0]) + fabs(segment->to[1] - segment->from[1]);
    }
    return patch->segments.count >= 3 && length * 8 < (1U << square.bits);
}

static gs_slot write_tree(builder *b, gs_patch *patch, gs_square square, float allowance)
{
    uint64_t visible = drop_hidden(b, patch);
    size_t count = patch->segments.count;
    if (count == 0)
        return write_edgeless(b, patch, square, visible);
    if (square.bits < GS_NODE_BITS || b->bytes.size > MAX_TILE_BYTES ||
        (count <= GS_LEAF_LANES && !may_hold_tiny_ring(patch, square)))
        return write_leaf(b, patch, square, visible);

    uint32_t bits = square.bits - GS_NODE_BITS;
    gs_patch *children = b->children[bits / GS_NODE_BITS];
    allowance *= (float)count / (float)cut_in_sixteen(b, patch, square, children);
    if (allowance < 1)
        return write_leaf(b, patch, square, visible);

    gs_slot slots[GS_NODE_SLOTS];
    uint32_t offset = align_end(&b->bytes, GS_TILE_ALIGNMENT);
    gs_buffer_extend(&b->bytes, sizeof slots);
    for (uint32_t i = 0; i < GS_NODE_SLOTS; i++) {
        gs_square child = {square.x + (i % GS_NODE_SIDE << bits),
                           square.y + (i / GS_NODE_SIDE << bits), bits};
        slots[i] = write_tree(b, &children[i], child, allowance);
    }
    memcpy(b->bytes.data + offset, slots, sizeof slots);
    return offset | GS_SLOT_NODE;
}

static gs_slot write_root(builder *b, const gs_polygon_versions *versions,
                          const uint32_t *contenders, const gs_tile *head)
{
    if (head->contender_count > GS_PATCH_POLYGONS)
        return GS_SLOT_CROWDED;
    gs_patch patch = {0};
    for (size_t i = 0; i < head->contender_count; i++) {
        const gs_polygon_version *version = &versions->items[contenders[i]];
        b->versions[i] = contenders[i];
        b->periods[i] = version->period;
        if (!gs_period_covers(version->period, GS_ALL_TIME))
            b->dated |= UINT64_C(1) << i;
        gs_patch_add(&patch, version->polygon, UINT64_C(1) << i, head->square, 0);
    }
    gs_patch_merge_shared(&patch);
    gs_slot root = write_tree(b, &patch, head->square, head->allowance);
    gs_patch_free(&patch);
    return root;
}

int gs_polygon_versions_rank(const gs_polygon_versions *versions, uint32_t a, uint32_t b)
{
    double area_a = versions->items[a].polygon->area, area_b = versions->items[b].polygon->area;
    return area_a < area_b   ? -1
           : area_a > area_b ? 1
                             : gs_polygon_versions_compare_ids(versions, a, b);
}

static int compare_ranks(const void *a, const void *b, void *versions)
{
    return gs_polygon_versions_rank(versions, *(const uint32_t *)a, *(const uint32_t *)b);
}

/* Sorts by rank, but moves behind the others each mere copy of a better one. Counts the others. */
static uint32_t put_contenders_first(const gs_polygon_versions *versions, gs_version_list *members)
{
    if (members->count == 0)
        return 0;
    qsort_r(members->items, members->count, sizeof *members->items, compare_ranks,
            (void *)versions);
    uint32_t count = 1;
    for (size_t i = 1; i < members->count; i++) {
        uint32_t member = members->items[i];
        const gs_polygon_version *better = &versions->items[members->items[count - 1]];
        const gs_polygon_version *worse = &versions->items[member];
        if (better->polygon->area == worse->polygon->area &&
            gs_period_covers(better->period, worse->period) &&
            gs_bytes_equal(gs_polygon_wkb(better->polygon), gs_polygon_wkb(worse->polygon)))
            continue;
        members->items[i] = members->items[count];
        members->items[count++] = member;
    }
    return count;
}

static void free_builder(builder *b)
{
    for (size_t i = 0; i < GS_COUNT(b->halves); i++)
        gs_patch_free(&b->halves[i]);
    for (size_t i = 0; i < GS_COUNT(b->rows); i++)
        gs_patch_free(&b->rows[i]);
    for (size_t depth = 0; depth < MAX_DEPTH; depth++)
        for (size_t i = 0; i < GS_NODE_SLOTS; i++)
            gs_patch_free(&b->children[depth][i]);
    free(b->edgeless.items);
    gs_buffer_free(&b->bytes);
}

gs_tile *gs_tile_build(const gs_polygon_versions *versions, gs_version_list *members,
                       gs_square square, float allowance)
{
    builder b = {0};
    gs_tile head = {.square = square,
                    .allowance = allowance,
                    .contender_count = put_contenders_first(versions, members),
                    .member_count = (uint32_t)members->count};
    gs_buffer_extend(&b.bytes, sizeof head);
    for (size_t i = 0; i < members->count; i++) {
        gs_tile_member member = {members->items[i],
                                 gs_polygon_extent(versions->items[members->items[i]].polygon)};
        gs_buffer_append(&b.bytes, &member, sizeof member);
    }
    head.root = write_root(&b, versions, members->items, &head);
    gs_buffer_append(&b.bytes, (int16_t[GS_LEAF_LANES]){0}, sizeof(int16_t[GS_LEAF_LANES]));
    memcpy(b.bytes.data, &head, sizeof head);
    gs_tile *tile = gs_pool_take(b.bytes.size);
    tile->references = 1;
    tile->size = (uint32_t)b.bytes.size;
    memcpy((char *)tile + GS_TILE_CONSTANT_PART, b.bytes.data + GS_TILE_CONSTANT_PART,
           b.bytes.size - GS_TILE_CONSTANT_PART);
    free_builder(&b);
    return tile;
}

void gs_tile_retain(gs_tile *tile)
{
    if (tile->references != GS_TILE_IN_IMAGE)
        tile->references++;
}

void gs_tile_release(gs_tile *tile)
{
    if (tile->references != GS_TILE_IN_IMAGE && atomic_fetch_sub(&tile->references, 1) == 1)
        gs_pool_give_back(tile, tile->size);
}
