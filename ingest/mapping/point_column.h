/* Points that come in one column: WKB (bytes or hexadecimal), WKT, GeoJSON, or GeoArrow's struct of
 * x and y or list of numbers. */
#pragma once
#include "core/column.h"
#include "ingest/mapping/faults.h"

typedef struct {
    gs_column x, y; /* doubles, named as the column of points */
} gs_coordinates;

/* A null or an empty point gives two nulls, and any other shape a fault too. Rows in which `taken`,
 * unless NULL, has a value are left alone. A point that was read becomes null in `points`, unless
 * it holds more than x and y. Unless the caller `has_crs`, an SRID must be that of WGS 84. */
gs_coordinates gs_point_column_split(gs_column *points, const gs_column *taken, bool has_crs,
                                     gs_faults *faults);
