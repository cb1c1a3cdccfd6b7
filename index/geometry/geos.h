/* GEOS, with a context for each thread. */
#pragma once
#include "core/buffer.h"

#include <geos_c.h>

/* The calling thread's own; it ends with the thread. */
GEOSContextHandle_t gs_geos(void);

/* Why the thread's last call to GEOS failed. */
const char *gs_geos_error(void);

/* NULL if `wkb` is malformed. */
GEOSGeometry *gs_geos_read(gs_bytes wkb);

/* Appends two-dimensional, little-endian WKB. */
void gs_geos_write(const GEOSGeometry *geometry, gs_buffer *out);

/* Accepts NULL. */
void gs_geos_free(GEOSGeometry *geometry);

typedef GS_LIST(GEOSGeometry *) gs_geometries;

/* Moves `parts` into a new collection of the given GEOS type, and leaves the list empty. */
GEOSGeometry *gs_geos_collect(gs_geometries *parts, int type);

/* Takes `geometry`, and adds to `parts` those of its parts that are of a type and not empty. */
void gs_geos_take_parts(GEOSGeometry *geometry, int type, gs_geometries *parts);
