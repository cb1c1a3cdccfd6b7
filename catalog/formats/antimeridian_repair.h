/* Repair of footprints at the antimeridian. */
#pragma once
#include <jansson.h>

/* Mends, in a GeoJSON geometry's coordinates, rings that their publisher cut badly at ±180. Read as
 * they stand, they would stretch a tile around the globe. */
void gs_antimeridian_repair(json_t *coordinates);
