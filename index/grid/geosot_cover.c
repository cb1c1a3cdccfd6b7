/* The quadtree is descended a level at a time. Each border cell hands its children only the parts
 * that touch it, so a part is tested against the few cells along it. */
#include "index/grid/geosot_cover.h"

#include <string.h>

typedef struct {
    gs_cover_cell cell;
    uint32_t first_part, end_part;
} open_cell;

/* The cells after one round of splitting, and the parts that each of them keeps. */
typedef struct {
    GS_LIST(open_cell) cells;
    uint32_t *parts;
    size_t part_count, part_capacity, border_cells;
} generation;

static void make_room(generation *cells, size_t parts)
{
    if (!cells->parts || cells->part_count + parts > cells->part_capacity) {
        cells->part_capacity = 2 * (cells->part_count + parts);
        cells->parts = gs_resize(cells->parts, cells->part_capacity, sizeof *cells->parts);
    }
}

static void split(const gs_cover_input *input, const generation *parents, int level, int finest,
                  generation *children)
{
    int shift = 2 * (finest - level);
    children->cells.count = children->part_count = children->border_cells = 0;
    for (size_t i = 0; i < parents->cells.count; i++) {
        open_cell parent = parents->cells.items[i];
        size_t count = parent.end_part - parent.first_part;
        if (parent.cell.inside) {
            *gs_list_add(&children->cells) = parent;
            continue;
        }
        make_room(children, 4 * count);
        for (int64_t id = parent.cell.first >> shift; id <= parent.cell.last >> shift; id++) {
            gs_box box;
            size_t first = children->part_count, kept = 0;
            gs_side side = gs_geosot_bounds((uint64_t)id, level, &box)
                               ? input->clip(input->shape, &box, parents->parts + parent.first_part,
                                             count, children->parts + first, &kept)
                               : GS_OUTSIDE;
            children->part_count += side == GS_ON_BORDER ? kept : 0;
            children->border_cells += side == GS_ON_BORDER;
            if (side != GS_OUTSIDE)
                *gs_list_add(&children->cells) =
                    (open_cell){{id << shift, ((id + 1) << shift) - 1, side == GS_INSIDE},
                                (uint32_t)first,
                                (uint32_t)children->part_count};
        }
    }
}

/* The smallest cell around the box. Returns its level, which is 0 for the whole globe. */
static int enclosing_cell(gs_box box, int finest, gs_cover_cell *out)
{
    int level = 0;
    uint64_t corner = 0;
    if (box.west_deg > -179.9 && box.east_deg < 179.9 && box.south_deg > -90 &&
        box.north_deg < 90) {
        corner = gs_geosot_id(box.west_deg, box.south_deg, finest);
        uint64_t differing = corner ^ gs_geosot_id(box.east_deg, box.north_deg, finest);
        for (level = finest; differing != 0; differing >>= 2)
            level--;
    }
    uint64_t below = (UINT64_C(1) << 2 * (finest - level)) - 1;
    *out = (gs_cover_cell){(int64_t)(corner & ~below), (int64_t)(corner | below), false};
    return level;
}

int gs_geosot_cover(const gs_cover_input *input, int finest, size_t enough, gs_cell_cover *out)
{
    out->count = 0;
    if (input->part_count == 0)
        return finest;
    generation pair[2] = {{.border_cells = 1}}, *now = &pair[0];
    open_cell root = {.end_part = (uint32_t)input->part_count};
    int level = enclosing_cell(input->bounds, finest, &root.cell);
    *gs_list_add(&now->cells) = root;
    make_room(now, input->part_count);
    memcpy(now->parts, input->parts, input->part_count * sizeof *input->parts);

    while (level < finest && now->border_cells < enough) {
        generation *next = &pair[now == &pair[0]];
        split(input, now, ++level, finest, next);
        now = next;
    }
    for (size_t i = 0; i < now->cells.count; i++)
        *gs_list_add(out) = now->cells.items[i].cell;
    for (size_t i = 0; i < GS_COUNT(pair); i++) {
        free(pair[i].cells.items);
        free(pair[i].parts);
    }
    return level;
}
