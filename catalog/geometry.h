/* Boxes and GeoJSON, as GEOS's shapes. */
#pragma once
#include "index/geometry/geos.h"
#include "index/grid/geosot.h"

#include <jansson.h>

/* It crosses the antimeridian if its west is greater than its east. */
typedef gs_geosot_box gs_box;

/* From four numbers, or six with heights. */
bool gs_box_read(const json_t *numbers, gs_box *out);
GEOSGeometry *gs_box_shape(gs_box box);

/* Of a shape that is not empty. */
gs_box gs_box_around(const GEOSGeometry *shape);

/* For a geometry that is in normal form already (index/geometry/shape.h). NULL if it is malformed.
 */
GEOSGeometry *gs_footprint_from_geojson(const json_t *geometry);
