/* WKT as people type it into SQL. */
#pragma once
#include "index/geometry/geos.h"

/* Reads WKT geometries with commas between them, or the bare vertices of one ring, and adds each in
 * normal form (index/geometry/shape.h) to `shapes`. Rings are closed, and invalid polygons repaired
 * with a warning. A failure names the character at fault. */
gs_status gs_wkt_read_list(gs_bytes text, gs_geometries *shapes, gs_error *err);

/* A list of several comes as one collection. */
gs_status gs_wkt_read(gs_bytes text, GEOSGeometry **out, gs_error *err);

/* Whether `text` starts as WKT does. */
bool gs_wkt_is_likely(gs_bytes text);

/* Rewinds the rings of `shape` as RFC 7946 asks, and appends it. */
void gs_geojson_append(gs_buffer *out, GEOSGeometry *shape);
