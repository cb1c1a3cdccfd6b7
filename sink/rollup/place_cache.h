/* Remembers the places (sink/rollup/range_key.h) of the grid cells that were met last. A cell's
 * centre takes far longer to compute than to look up, and sorted events repeat their cells. */
#pragma once
#include "index/grid/grid.h"

typedef struct gs_place_cache gs_place_cache;

/* Borrows `grid`. */
gs_place_cache *gs_place_cache_new(gs_grid *grid);
void gs_place_cache_free(gs_place_cache *cache);

void gs_place_cache_find(gs_place_cache *cache, const uint64_t *cells, size_t count,
                         uint64_t *places);
