/* A patch is up to 64 polygons clipped to a rectangle: which of them hold its south-west corner,
 * and the pieces of their borders that lie in it. A walk from that corner enters or leaves a
 * polygon at each piece that it crosses.
 *
 * Patches lie in a plane of 2^28 units a side, a unit being about 21 cm, and are cut along whole
 * units. A vertex on such a line is nudged off it, so a border never passes through a corner or
 * runs along a side. Rounding and these nudges move a border by less than GS_PLANE_ERROR in all; a
 * point that close to a border, or to a line, is tested against the original shapes instead. */
#pragma once
#include "index/geometry/polygon.h"

enum {
    GS_PLANE_BITS = 28,
    GS_PATCH_POLYGONS = 64,
};

#define GS_PLANE_UNITS_PER_DEG 0x1p19
/* The third keeps round coordinates away from the lines. */
#define GS_PLANE_ORIGIN (0x1p27 + 1.0 / 3)
#define GS_PLANE_ERROR 0x1p-16

typedef enum {
    GS_AXIS_X,
    GS_AXIS_Y,
} gs_axis;

/* 2^bits units a side, and aligned to its size. */
typedef struct {
    uint32_t x, y, bits;
} gs_square;

typedef struct {
    double from[2], to[2]; /* by axis */
    uint64_t polygons;     /* a bit for each whose border this is */
} gs_segment;

/* Empty when zeroed. */
typedef struct {
    GS_LIST(gs_segment) segments;
    uint64_t at_corner;
} gs_patch;

static inline void gs_patch_clear(gs_patch *patch)
{
    patch->segments.count = 0;
    patch->at_corner = 0;
}

/* Adds the part of `polygon` that lies in `square`, widened by `margin` units, as polygon `bit`. */
void gs_patch_add(gs_patch *patch, const gs_polygon *polygon, uint64_t bit, gs_square square,
                  uint32_t margin);

/* Makes one segment of those that neighbours share. */
void gs_patch_merge_shared(gs_patch *patch);

/* Replaces the contents of `low` and `high` by the two sides of a cut. `corner` is the patch's. */
void gs_patch_cut(const gs_patch *patch, const uint32_t corner[2], gs_axis axis, uint32_t line,
                  gs_patch *low, gs_patch *high);

/* 0 if `polygon` is sure to miss `square`, else one more than the number of its edges there. */
size_t gs_patch_weigh(gs_patch *scratch, const gs_polygon *polygon, gs_square square);

void gs_patch_free(gs_patch *patch);
