#include "catalog/cover.h"

#include "index/grid/geosot_cover.h"

#include <assert.h>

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
static gs_side clip_boxes(const void *shape, const gs_box *cell, const uint32_t *parts,
                          size_t count, uint32_t *kept, size_t *kept_count)
{
    const gs_box *boxes = shape;
    if (cell->west_deg == cell->east_deg || cell->south_deg == cell->north_deg)
        return GS_OUTSIDE;
    for (size_t i = 0; i < count; i++)
        if (gs_box_touches(*cell, boxes[parts[i]]))
            kept[(*kept_count)++] = parts[i];
    return *kept_count > 0 ? GS_ON_BORDER : GS_OUTSIDE;
}

/* Adds the cell of the cover's level that holds `id`. Ids come in ascending order. */
static void add_ancestor(gs_cover *cover, uint64_t id, int level)
{
    uint64_t ancestor = id >> 2 * (level - cover->level);
    if (cover->count == 0 || cover->cells[cover->count - 1] != ancestor)
        cover->cells[cover->count++] = ancestor;
}

/* Splits until there are too many cells, and goes back to the last level in use before that. */
static gs_cover cover_boxes(const box_list *boxes, size_t max_cells)
{
    uint32_t *parts = gs_alloc(boxes->count, sizeof *parts);
    for (uint32_t i = 0; i < boxes->count; i++)
        parts[i] = i;
    gs_cell_cover cells = {0};
    int level =
        gs_geosot_cover(&(gs_cover_input){boxes->items, clip_boxes, parts, boxes->count, GS_WORLD},
                        GS_COVER_FINEST_LEVEL, max_cells + 1, &cells);
    level -= cells.count > max_cells;
    gs_cover cover = {.level = level - (level - 1) % GS_COVER_LEVEL_STEP};
    for (size_t i = 0; i < cells.count; i++)
        add_ancestor(&cover, (uint64_t)cells.items[i].first, GS_COVER_FINEST_LEVEL);
    free(cells.items);
    free(parts);
    return cover;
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
    gs_cover cover = cover_boxes(&boxes, max_cells);
    /* A connected shape reaches both sides of its box, and so both of two cells. */
    if (cover.count > 2 || boxes.count > 1)
        drop_untouched(&cover, shape);
    free(boxes.items);
    return cover;
}

gs_cover gs_cover_parents(const gs_cover *cover)
{
    gs_cover parents = {.level = cover->level - GS_COVER_LEVEL_STEP};
    for (size_t i = 0; i < cover->count; i++)
        add_ancestor(&parents, cover->cells[i], cover->level);
    return parents;
}
