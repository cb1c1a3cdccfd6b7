/* A shape and its buffer, made ready for testing points. Any number of threads may read it. */
#pragma once
#include "query/shape/reach.h"

/* Empty when zeroed. */
typedef struct {
    gs_buffer vertices;
    gs_edge_tree edges; /* over `vertices` */
    gs_box bounds;      /* without the buffer */
    bool has_area;
    gs_reach reach;        /* empty without a buffer */
    bool interior_only;    /* as ST_Contains has it; never with a buffer */
    GEOSGeometry *no_area; /* then a shape with lines or points, whose interior GEOS knows */
} gs_zone;

/* `shape` is in normal form (index/geometry/shape.h). */
gs_zone gs_zone_new(const GEOSGeometry *shape, double buffer_m, bool interior_only);
void gs_zone_free(gs_zone *zone);

/* Exact. -180 and 180 are one line. */
bool gs_zone_holds(const gs_zone *zone, gs_position point);

/* Whether two shapes of any kind come within a distance of each other. */
bool gs_shapes_within(const GEOSGeometry *a, const GEOSGeometry *b, double distance_m);
