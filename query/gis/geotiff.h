/* A query's result as a GeoTIFF: a pixel for each row, which is a square of a grid rollup, and a
 * band for each column of numbers other than its position and its codes. */
#pragma once
#include "core/batch.h"
#include "index/grid/grid.h"

typedef struct gs_geotiff gs_geotiff;

typedef GS_LIST(const gs_grid_options *) gs_grid_choices;

/* Borrows `grids`, those of the rollups. `path` is as for io/fs/output_file.h. */
gs_status gs_geotiff_open(const char *path, const gs_schema *schema, const gs_grid_choices *grids,
                          gs_geotiff **out, gs_error *err);
void gs_geotiff_write(gs_geotiff *writer, const gs_batch *rows);
gs_status gs_geotiff_finish(gs_geotiff *writer, gs_error *err);
void gs_geotiff_close(gs_geotiff *writer);
