/* The members of a gs_layer, for the files of this folder and their tests. */
#pragma once
#include "index/polygon/layer.h"
#include "index/polygon/tile_directory.h"

struct gs_layer {
    atomic_size_t references;
    gs_polygon_versions versions;
    gs_tile_directory directory;
    gs_schema schema;
};

/* Takes both. */
gs_layer *gs_layer_assemble(gs_polygon_versions versions, gs_tile_directory directory);

/* gs_layer_locate, compiled for one instruction set. */
typedef struct {
    const char *name;
    void (*locate)(const gs_layer *layer, const gs_points *points, uint32_t *versions);
} gs_locator;

/* Those that this processor can run, the fastest first. */
const gs_locator *gs_locators(size_t *count);
