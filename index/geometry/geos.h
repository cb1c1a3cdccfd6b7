/* GEOS, the geometry library: a context for each thread, and conversions to and from its types. */
#pragma once
#include "core/buffer.h"
#include "index/geometry/box.h"

#include <geos_c.h>

/* The calling thread's own; it ends with the thread. */
GEOSContextHandle_t gs_geos(void);

/* Why the thread's last call to GEOS failed. */
const char *gs_geos_error(void);

/* NULL if `wkb` is malformed. */
GEOSGeometry *gs_geos_read(gs_bytes wkb);

/* Appends two-dimensional, little-endian WKB. */
void gs_geos_write(const GEOSGeometry *geometry, gs_buffer *out);

/* Both append every digit that the coordinates have, or nothing if they fail. */
bool gs_geos_write_wkt(const GEOSGeometry *geometry, gs_buffer *out);
bool gs_geos_write_geojson(const GEOSGeometry *geometry, gs_buffer *out);

/* Accepts NULL. */
void gs_geos_free(GEOSGeometry *geometry);

/* All zeros for an empty geometry. */
gs_box gs_geos_bounds(const GEOSGeometry *geometry);

/* The vertices of a line or a ring. */
typedef GS_LIST(gs_position) gs_path;

GEOSCoordSequence *gs_path_sequence(const gs_path *path);

/* Takes `area` and makes it valid: overlapping parts are united, and what has no area is dropped.
 */
GEOSGeometry *gs_geos_repair(GEOSGeometry *area);

typedef GS_LIST(GEOSGeometry *) gs_geometries;

void gs_geometries_free(gs_geometries *shapes);

/* Moves `parts` into a new collection of the given GEOS type, and leaves the list empty. */
GEOSGeometry *gs_geos_collect(gs_geometries *parts, int type);

/* Takes `geometry`, and adds to `parts` those of its parts that are of a type and not empty. */
void gs_geos_take_parts(GEOSGeometry *geometry, int type, gs_geometries *parts);
