/* One half of a UTM zone, with quick approximations of its projection and of the inverse.
 *
 * PROJ takes over ten times as long for a point, which was most of the cost of a square grid. So
 * PROJ is sampled once for each tile that is used, and points in the tile are interpolated. */
#pragma once
#include "index/grid/bicubic.h"

#include <proj.h>
#include <stdbool.h>

/* Neither approximation is further than this from PROJ's answer. */
#define GS_UTM_ERROR_M 0.005

/* The northing of the equator in a southern zone. */
#define GS_UTM_SOUTH_EQUATOR_M 1e7

typedef struct gs_utm gs_utm;

/* Borrows `exact`, the projection from degrees. `zone` is from 1 to 60. */
gs_utm *gs_utm_new(PJ *exact, unsigned zone, bool is_south);
void gs_utm_free(gs_utm *utm);

/* For a position that lies in the zone and the hemisphere, their edges included. */
gs_xy gs_utm_project(gs_utm *utm, double lon_deg, double lat_deg);

/* Gives the longitude and the latitude. False near the poles and far outside the zone. */
bool gs_utm_unproject(gs_utm *utm, gs_xy metres, gs_xy *degrees);
