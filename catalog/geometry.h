/* Boxes and GeoJSON, as GEOS's shapes. */
#pragma once
#include "index/geometry/geos.h"

#include <jansson.h>

/* From four numbers, or six with heights. */
bool gs_box_read(const json_t *numbers, gs_box *out);
GEOSGeometry *gs_box_shape(gs_box box);

/* For a geometry that is in normal form already (index/geometry/shape.h). NULL if it is malformed.
 */
GEOSGeometry *gs_footprint_from_geojson(const json_t *geometry);
