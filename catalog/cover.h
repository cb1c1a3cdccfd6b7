/* A few GeoSOT cells of one level that hold a footprint or the area of a search. */
#pragma once
#include "catalog/geometry.h"

/* Only every second level is used: 1 is a quarter of the globe, 9 a degree and 13 four minutes. */
enum {
    GS_COVER_LEVEL_STEP = 2,
    GS_COVER_FINEST_LEVEL = 13,
    GS_COVER_MAX_CELLS = 24, /* the whole globe, at level 3 */
};

typedef struct {
    int level;
    size_t count;
    uint64_t cells[GS_COVER_MAX_CELLS]; /* ascending */
} gs_cover;

/* The cells that `shape` touches, borders included, at the finest level where the boxes of its
 * parts touch no more than `max_cells`, which is at least 4. */
gs_cover gs_cover_of(const GEOSGeometry *shape, size_t max_cells);

/* The cells one step coarser that hold these. */
gs_cover gs_cover_parents(const gs_cover *cover);
