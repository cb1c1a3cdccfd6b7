/* Lines and rings that cross the antimeridian or circle a pole. */
#pragma once
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"

/* Adds vertices to each edge of more than 180 degrees that `rule` takes the long way, so that every
 * later reader may take the short way. Returns whether an edge is left that crosses. */
bool gs_path_split_long_edges(gs_path *path, gs_edge_rule rule);

/* Whether an edge goes across the antimeridian, or a vertex lies beyond it. */
bool gs_path_wraps(const gs_path *path);

/* Both give what lies from -180 to 180 once the path has been wrapped around the globe. The ring
 * is closed, and gives a valid area; `invalid` is set if that needed repair. */
gs_status gs_path_wrap_line(const gs_path *line, GEOSGeometry **out, gs_error *err);
gs_status gs_path_wrap_ring(const gs_path *ring, GEOSGeometry **out, bool *invalid, gs_error *err);
