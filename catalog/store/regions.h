/* The regions of the layers, each named "LAYER:ID". */
#pragma once
#include "index/geometry/geos.h"
#include "index/reference_snapshot.h"

/* For one thread at a time. */
typedef struct gs_regions gs_regions;

/* Takes over the caller's reference to `snapshot`. */
gs_regions *gs_regions_new(gs_reference_snapshot *snapshot);
void gs_regions_free(gs_regions *regions);

const gs_reference_snapshot *gs_regions_snapshot(const gs_regions *regions);

/* Adds to a string column the names of those that `footprint` touches, as they were at a time. */
void gs_regions_touched(gs_regions *regions, const GEOSGeometry *footprint, int64_t time_us,
                        gs_column *names);

/* The last shape that a region has had, for the caller to free. NULL if there is no such region. */
GEOSGeometry *gs_regions_shape(const gs_regions *regions, const char *name);
