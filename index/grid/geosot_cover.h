/* The GeoSOT cells that a shape touches, for SQL's range scans and for the catalog's search. */
#pragma once
#include "core/memory.h"
#include "index/grid/geosot.h"

/* A cell of any level, as the ids that it holds at the finest. */
typedef struct {
    int64_t first, last;
    bool inside; /* or else on the border, where points need the exact test */
} gs_cover_cell;

typedef GS_LIST(gs_cover_cell) gs_cell_cover;

/* Says where `cell` lies. For a cell on the border, it also copies to `kept` those of `parts` that
 * matter there, and counts them in `*kept_count`, which starts at 0. */
typedef gs_side gs_cover_clip(const void *shape, const gs_box *cell, const uint32_t *parts,
                              size_t count, uint32_t *kept, size_t *kept_count);

/* A shape as parts, such as edges or boxes, whose numbers only `clip` interprets. */
typedef struct {
    const void *shape;
    gs_cover_clip *clip;
    const uint32_t *parts;
    size_t part_count;
    gs_box bounds; /* may stick out past the antimeridian or a pole */
} gs_cover_input;

/* Replaces the contents of `out` with cells that hold every point of the shape, sorted and apart.
 * Border cells are split down to level `finest`, or until there are `enough` of them. Returns the
 * level that they have reached. */
int gs_geosot_cover(const gs_cover_input *input, int finest, size_t enough, gs_cell_cover *out);
