
#include "catalog/formats/footprint.h"

#include <math.h>
#include <stdbool.h>

static double lon_at(const json_t *ring, size_t index)
{
    return json_number_value(json_array_get(json_array_get(ring, index), 0));
}

static void set_lon(json_t *ring, size_t index, double lon_deg)
{
    json_array_set_new(json_array_get(ring, index), 0, json_real(lon_deg));
}

/* What to add to the far end of an edge so that it goes the short way. */
static double shift_deg(double from_deg, double to_deg)
{
    return fabs(to_deg - from_deg) > 180 ? copysign(360, from_deg - to_deg) : 0;
}

/* An edge from one side of the antimeridian to the other goes the long way, as in a world box. */
static bool joins_antimeridian(double from_deg, double to_deg)
{
    return fabs(from_deg) >= GS_ANTIMERIDIAN_DEG && fabs(to_deg) >= GS_ANTIMERIDIAN_DEG &&
           from_deg * to_deg < 0;
}

/* A lone vertex on the line, between two on its other side, has the wrong sign. */
static void return_strays(json_t *ring)
{
    for (size_t i = 1; i + 1 < json_array_size(ring); i++) {
        double lon_deg = lon_at(ring, i);
        if (fabs(lon_deg) == 180 && joins_antimeridian(lon_at(ring, i - 1), lon_deg) &&
            joins_antimeridian(lon_deg, lon_at(ring, i + 1)))
            set_lon(ring, i, -lon_deg);
    }
}

/* It steps across the line on one side, and comes back from 180 to -180 on the other. */
static bool is_half_cut(const json_t *ring)
{
    double across_deg = 0, back_deg = 0;
    for (size_t i = 1; i < json_array_size(ring); i++) {
        double from_deg = lon_at(ring, i - 1), to_deg = lon_at(ring, i);
        double lat_deg = json_number_value(json_array_get(json_array_get(ring, i), 1));
        if (!joins_antimeridian(from_deg, to_deg))
            across_deg += shift_deg(from_deg, to_deg);
        else if (fabs(lat_deg) < 90)
            back_deg += shift_deg(from_deg, to_deg);
    }
    return across_deg != 0 && across_deg == -back_deg;
}

static void unroll(json_t *ring)
{
    double from_deg = lon_at(ring, 0), shifted_deg = 0;
    for (size_t i = 1; i < json_array_size(ring); i++) {
        shifted_deg += shift_deg(from_deg, lon_at(ring, i));
        from_deg = lon_at(ring, i);
        set_lon(ring, i, from_deg + shifted_deg);
    }
}

void gs_antimeridian_repair(json_t *coordinates)
{
    size_t count = json_array_size(coordinates);
    json_t *first = json_array_get(coordinates, 0);
    if (!json_is_number(json_array_get(first, 0))) {
        for (size_t i = 0; i < count; i++)
            gs_antimeridian_repair(json_array_get(coordinates, i));
    } else if (json_equal(first, json_array_get(coordinates, count - 1))) {
        return_strays(coordinates);
        if (is_half_cut(coordinates))
            unroll(coordinates);
    }
}
