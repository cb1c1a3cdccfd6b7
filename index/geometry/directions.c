#include "index/geometry/directions.h"

#include "core/vectors.h"
#include "index/geometry/wgs84.h"

/* Taylor's series for the cosine (`first` is 1), or for the sine divided by its angle (2). Up to a
 * right angle, the terms that are left out add up to less than 1e-16. */
GS_INLINED double series(double angle_rad, int first)
{
    double square = angle_rad * angle_rad, sum = 1;
#pragma GCC unroll 10
    for (int n = first + 18; n >= first; n -= 2)
        sum = 1 - square * (1.0 / (n * (n + 1))) * sum;
    return sum;
}

GS_VECTORISED void gs_directions_of(const double *restrict lon_deg, const double *restrict lat_deg,
                                    size_t count, gs_directions *restrict out)
{
    for (size_t i = 0; i < count; i++) {
        /* Half of a longitude is at most a right angle. */
        double half = lon_deg[i] * (GS_RADIANS_PER_DEG / 2), lat = lat_deg[i] * GS_RADIANS_PER_DEG;
        double sine = half * series(half, 2), cosine = series(half, 1), from_axis = series(lat, 1);
        out->x[i] = from_axis * (cosine * cosine - sine * sine);
        out->y[i] = from_axis * (2 * sine * cosine);
        out->z[i] = lat * series(lat, 2);
    }
}
