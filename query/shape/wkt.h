/* Shapes as people type them into SQL. */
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

/* Both append every digit that the coordinates have. The second rewinds rings as RFC 7946 asks. */
void gs_wkt_append(gs_buffer *out, const GEOSGeometry *shape);
void gs_geojson_append(gs_buffer *out, GEOSGeometry *shape);

void gs_geometries_free(gs_geometries *shapes);
