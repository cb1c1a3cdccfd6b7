/* A shape in SQL, with its buffer, prepared for testing many points as GEOS's prepared geometry is.
 * Any number of threads may read it. */
#pragma once
#include "index/grid/geosot_cover.h"
#include "query/shape/shape_buffer.h"

/* Empty when zeroed. */
typedef struct {
    gs_buffer vertices;
    gs_edge_tree edges; /* over `vertices` */
    gs_box bounds;      /* without the buffer */
    bool has_area;
    gs_shape_buffer buffer;   /* empty without a buffer */
    bool interior_only;       /* as ST_Contains has it; never with a buffer */
    GEOSGeometry *with_lines; /* if so, and it has lines or points: GEOS knows their interior */
} gs_prepared_shape;

/* `geometry` is in normal form (index/geometry/shape.h). */
gs_prepared_shape gs_prepared_shape_new(const GEOSGeometry *geometry, double buffer_m,
                                        bool interior_only);
void gs_prepared_shape_free(gs_prepared_shape *shape);

/* Exact. -180 and 180 are one line. */
bool gs_prepared_shape_holds(const gs_prepared_shape *shape, gs_position point);

/* As gs_geosot_cover, with the buffer included. */
void gs_prepared_shape_cover(const gs_prepared_shape *shape, int level, size_t enough,
                             gs_cell_cover *out);

/* Whether two shapes of any kind come within a distance of each other. */
bool gs_shapes_within(const GEOSGeometry *a, const GEOSGeometry *b, double distance_m);
