/* The WGS 84 ellipsoid, on which all distances are measured. */
#pragma once
#include "index/geometry/box.h"

#include <math.h>

#define GS_RADIANS_PER_DEG (M_PI / 180)

#define GS_WGS84_RADIUS_M 6378137.0 /* at the equator */
#define GS_WGS84_FLATTENING (1 / 298.257223563)
#define GS_WGS84_ECCENTRICITY2 (GS_WGS84_FLATTENING * (2 - GS_WGS84_FLATTENING))

/* Earth-centred coordinates in metres, where neither the antimeridian nor a pole is special. */
typedef struct {
    double x, y, z;
} gs_vector;

/* The distance from the surface to the axis, along the vertical. */
static inline double gs_normal_radius_m(double latitude_sine)
{
    return GS_WGS84_RADIUS_M / sqrt(1 - GS_WGS84_ECCENTRICITY2 * latitude_sine * latitude_sine);
}

static inline gs_vector gs_vector_at(gs_position position)
{
    double lon = position.lon_deg * GS_RADIANS_PER_DEG, lat = position.lat_deg * GS_RADIANS_PER_DEG;
    double sine = sin(lat);
    double normal_m = gs_normal_radius_m(sine);
    double from_axis_m = normal_m * cos(lat);
    return (gs_vector){from_axis_m * cos(lon), from_axis_m * sin(lon),
                       normal_m * (1 - GS_WGS84_ECCENTRICITY2) * sine};
}
