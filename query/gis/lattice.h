/* Finds the grid of squares whose centres some positions are, and each one's place in it. */
#pragma once
#include "index/geometry/gdal_shape.h"
#include "query/gis/geotiff.h"

/* Counted eastwards and southwards from the north-west corner of all. */
typedef struct {
    int32_t column, row;
} gs_pixel;

typedef struct {
    OGRSpatialReferenceH crs;
    double west, north, side; /* in the unit of the CRS */
    int32_t columns, rows;
    gs_pixel *pixels; /* one a position */
} gs_lattice;

/* There is at least one position. Of `grids`, the largest squares that fit are taken. The caller
 * frees `out`, after a failure too. */
gs_status gs_lattice_find(const gs_grid_choices *grids, const gs_points *centres, gs_lattice *out,
                          gs_error *err);
void gs_lattice_free(gs_lattice *lattice);
