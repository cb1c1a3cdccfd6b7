/* The directory of a layer's tiles, which fill the plane. It leads from a point to its tile. */
#pragma once
#include "index/polygon/tile.h"

/* What a look-up needs of a tile, kept together so that it stays in cache. */
typedef struct {
    gs_tile *tile;
    gs_slot root;
    gs_square square;
} gs_tile_entry;

/* Empty when zeroed. */
typedef struct {
    GS_LIST(gs_tile_entry) tiles; /* in Z order */

    /* Slots whose answers are numbers of tiles: a table of width x height squares of 2^bits units,
     * and then the nodes under them. Its rim is empty, or else the edge of the plane. */
    gs_buffer slots;
    uint32_t bits, first_column, first_row, width, height;
} gs_tile_directory;

/* Builds anew the tiles that the `changed` versions touch, and shares the others. */
gs_tile_directory gs_tile_directory_revise(const gs_tile_directory *directory,
                                           const gs_polygon_versions *versions,
                                           const gs_version_list *changed, size_t threads);

/* To restore a directory, add each tile in order, which takes its reference, and then finish. */
void gs_tile_directory_add(gs_tile_directory *directory, gs_tile *tile);
void gs_tile_directory_finish(gs_tile_directory *directory);

size_t gs_tile_directory_size(const gs_tile_directory *directory);
void gs_tile_directory_free(gs_tile_directory *directory);
