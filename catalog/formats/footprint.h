/* Footprints as GeoJSON. The caller releases what these make. */
#pragma once
#include "core/status.h"

#include <jansson.h>

/* Some publishers cut their shapes just short of the antimeridian. */
#define GS_ANTIMERIDIAN_DEG 179.99

/* Takes `coordinates`. */
json_t *gs_geojson(const char *type, json_t *coordinates);

/* NULL if it is malformed. */
json_t *gs_geojson_from_wkt(const char *wkt);

/* A box whose west is greater than its east lies across the antimeridian. */
gs_status gs_footprint_of_box(double west_deg, double south_deg, double east_deg, double north_deg,
                              json_t **out, gs_error *err);

/* Gives the normal form (index/geometry/shape.h) as RFC 7946 wants it, and its box. Of mixed parts,
 * those of the highest dimension are kept, as STAC allows no mixture. Where there is no geometry,
 * `*normal` is JSON's null and `*box` is NULL. */
gs_status gs_footprint_normalise(const json_t *geometry, json_t **normal, json_t **box,
                                 gs_error *err);

/* Mends, in a GeoJSON geometry's coordinates, rings that
 * their publisher cut badly at ±180. Read as they stand, they would stretch a tile around the
 * globe. */
void gs_antimeridian_repair(json_t *coordinates);
