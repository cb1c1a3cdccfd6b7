#include "catalog/cover.h"

#include "index/grid/geosot.h"

#include <assert.h>

enum {
    STEP_BITS = 2 * GS_COVER_LEVEL_STEP
};

typedef GS_LIST(gs_box) box_list;

static void add_part_boxes(const GEOSGeometry *shape, box_list *boxes)
{
    if (GEOSGeomTypeId_r(gs_geos(), shape) >= GEOS_MULTIPOINT)
        for (int i = 0; i < GEOSGetNumGeometries_r(gs_geos(), shape); i++)
            add_part_boxes(GEOSGetGeometryN_r(gs_geos(), shape, i), boxes);
    else if (!GEOSisEmpty_r(gs_geos(), shape))
        *gs_list_add(boxes) = gs_geos_bounds(shape);
}

/* Cells with no area are passed over: their neighbours' borders hold the same points. */
static bool touches_a_box(uint64_t id, int level, const box_list *boxes)
{
    gs_box cell;
    if (!gs_geosot_bounds(id, level, &cell) || cell.west_deg == cell.east_deg ||
        cell.south_deg == cell.north_deg)
        return false;
    for (const gs_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        if (box->west_deg <= cell.east_deg && cell.west_deg <= box->east_deg &&
            box->south_deg <= cell.north_deg && cell.south_deg <= box->north_deg)
            return true;
    return false;
}

/* Goes one level down, unless that takes too many cells. */
static bool refine(gs_cover *cover, const box_list *boxes, size_t max_cells)
{
    gs_cover finer = {.level = cover->level + 1};
    for (size_t i = 0; i < 4 * cover->count; i++) {
        uint64_t child = cover->cells[i / 4] << 2U | i % 4;
        if (!touches_a_box(child, finer.level, boxes))
            continue;
        if (finer.count == max_cells)
            return false;
        finer.cells[finer.count++] = child;
    }
    *cover = finer;
    return true;
}

/* GEOS has a short cut for rectangles, which costs less than preparing the shape. */
static void drop_untouched(gs_cover *cover, const GEOSGeometry *shape)
{
    size_t kept = 0;
    for (size_t i = 0; i < cover->count; i++) {
        gs_box box;
        gs_geosot_bounds(cover->cells[i], cover->level, &box);
        GEOSGeometry *cell = gs_box_shape(box);
        if (GEOSIntersects_r(gs_geos(), cell, shape) != 0)
            cover->cells[kept++] = cover->cells[i];
        gs_geos_free(cell);
    }
    cover->count = kept;
}

gs_cover gs_cover_of(const GEOSGeometry *shape, size_t max_cells)
{
    assert(max_cells >= 4 && max_cells <= GS_COVER_MAX_CELLS);
    box_list boxes = {0};
    add_part_boxes(shape, &boxes);
    gs_cover best = {0}, cover = {.count = 1};
    while (cover.level < GS_COVER_FINEST_LEVEL && refine(&cover, &boxes, max_cells))
        if (cover.level % GS_COVER_LEVEL_STEP == 1)
            best = cover;
    /* A connected shape reaches both sides of its box, and so both of two cells. */
    if (best.count > 2 || boxes.count > 1)
        drop_untouched(&best, shape);
    free(boxes.items);
    return best;
}

gs_cover gs_cover_parents(const gs_cover *cover)
{
    gs_cover parents = {.level = cover->level - GS_COVER_LEVEL_STEP};
    for (size_t i = 0; i < cover->count; i++)
        if (i == 0 || cover->cells[i] >> STEP_BITS != cover->cells[i - 1] >> STEP_BITS)
            parents.cells[parents.count++] = cover->cells[i] >> STEP_BITS;
    return parents;
}
