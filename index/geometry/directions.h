/* Positions as unit vectors from the centre of a sphere, many at a time.
 *
 * The sines and cosines are polynomials that the compiler vectorises: libm's took 30 ns a position,
 * more than all the rest of finding a grid cell. They are not rounded as libm's are, so a caller
 * that must agree with libm allows for GS_DIRECTION_ERROR. */
#pragma once
#include <stddef.h>

/* No coordinate is further than this from the true one. */
#define GS_DIRECTION_ERROR 1e-14

enum {
    GS_DIRECTION_BLOCK = 256
};

typedef struct {
    double x[GS_DIRECTION_BLOCK], y[GS_DIRECTION_BLOCK], z[GS_DIRECTION_BLOCK];
} gs_directions;

/* For up to GS_DIRECTION_BLOCK positions on the map. NaN gives NaN. */
void gs_directions_of(const double *lon_deg, const double *lat_deg, size_t count,
                      gs_directions *out);
