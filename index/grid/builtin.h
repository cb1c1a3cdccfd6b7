/* The built-in grids, and the helpers that they share.
 *
 * To add a grid, write a file in this folder that defines a gs_grid_plugin (h3.c is a short
 * example), declare it below, and list it in `builtins` in grid.c. The config, the commands and the
 * rollups then accept its name. Describe it in docs/guides/grids.md. */
#pragma once
#include "index/geometry/box.h"
#include "index/grid_plugin.h"

extern const gs_grid_plugin gs_grid_geosot, gs_grid_geohash, gs_grid_s2, gs_grid_h3, gs_grid_square;

/* The middle of a square in its own plane; NaN if that has no position. */
gs_grid_corner gs_grid_square_centre(void *state, uint64_t id);

/* The levels that a grid accepts, its word for them, and the default. */
typedef struct {
    const char *noun;
    int lowest, highest, usual;
} gs_grid_levels;

/* False, with the problem set, unless `parameter` is empty or one of `levels`. */
bool gs_grid_read_level(const char *parameter, gs_grid_levels levels, int *level,
                        gs_grid_opening *opening);

/* For a grid whose whole state is its level, an int to be released with free(). */
void *gs_grid_open_level(const char *parameter, gs_grid_levels levels, gs_grid_opening *opening);

/* Fills in four corners and returns 4. */
size_t gs_grid_box(gs_box box, gs_grid_corner *corners);
