/* A tile is the index of one square of the plane. It is built, shared and saved as a whole.
 *
 * It is one block of memory that holds no pointer. After its members comes a tree whose nodes
 * cut a square into 4 x 4, until a square has one answer or few enough edges for a leaf. */
#pragma once
#include "index/polygon/patch.h"
#include "index/polygon/versions.h"

#include <stdatomic.h>

/* What a tree says of a square. The two low bits are the kind. */
typedef uint32_t gs_slot;

enum {
    GS_SLOT_ANSWER,  /* the other bits are the answer */
    GS_SLOT_NODE,    /* the other bits are the offset of 16 slots, row by row from the south */
    GS_SLOT_LEAF,    /* the other bits are the offset of a gs_leaf */
    GS_SLOT_CROWDED, /* too much meets here: test the members one by one */
    GS_SLOT_KIND = 3,
};

enum {
    GS_NODE_BITS = 2,
    GS_NODE_SIDE = 1 << GS_NODE_BITS,
    GS_NODE_SLOTS = GS_NODE_SIDE * GS_NODE_SIDE,
    GS_LEAF_BITS = 14,      /* of a coordinate within a leaf */
    GS_LEAF_LANES = 16,     /* edges tested at once; that many can always be read */
    GS_LEAF_VERSIONS = 16,  /* a bit each */
    GS_TILE_ALIGNMENT = 64, /* a node is a cache line */
};

static inline gs_slot gs_slot_of(uint32_t answer)
{
    return answer << 2U;
}

/* The shift keeps the sign, and so GS_NO_VERSION. */
static inline uint32_t gs_slot_answer(gs_slot slot)
{
    return (uint32_t)((int32_t)slot >> 2);
}

static inline uint32_t gs_slot_offset(gs_slot slot)
{
    return slot & ~(uint32_t)GS_SLOT_KIND;
}

/* A patch in small integers. It is followed by
 *   uint32_t versions[version_count + 1]     the best first, and then GS_NO_VERSION
 *   int16_t  x0, y0, x1, y1, polygons        [edge_count] each; x0 <= x1
 *   gs_period  spans[version_count]            unaligned, and only if `dated` */
typedef struct {
    uint16_t at_corner;
    uint8_t edge_count;
    uint8_t version_count : 7, dated : 1;
    uint32_t versions[];
} gs_leaf;

typedef struct {
    uint32_t version;
    gs_extent extent;
} gs_tile_member;

typedef struct {
    atomic_uint references; /* or GS_TILE_IN_IMAGE */
    uint32_t size;
    gs_square square;
    float allowance; /* the factor by which further cuts may still multiply the edges */
    gs_slot root;
    /* Every version that may touch the square. Those that can win come first, the best first. */
    uint32_t contender_count, member_count;
    gs_tile_member members[];
} gs_tile;

/* A tile in a mapped image is not counted. It lasts as long as the layer's baseline. */
#define GS_TILE_IN_IMAGE 0
#define GS_TILE_CONSTANT_PART offsetof(gs_tile, square)

/* Reorders `members`. The caller holds one reference. */
gs_tile *gs_tile_build(const gs_polygon_versions *versions, gs_version_list *members,
                       gs_square square, float allowance);

void gs_tile_retain(gs_tile *tile);
void gs_tile_release(gs_tile *tile);

/* Negative if version `a` beats `b` where both cover a point. */
int gs_polygon_versions_rank(const gs_polygon_versions *versions, uint32_t a, uint32_t b);

/* Memory for tiles, on huge pages where the kernel offers them: look-ups land all over the index,
 * and with small pages most of them would miss the TLB as well as the cache. */

/* Aligned to a cache line. */
void *gs_pool_take(size_t size);

/* The memory is kept for later tiles, not returned to the system. */
void gs_pool_give_back(void *block, size_t size);
