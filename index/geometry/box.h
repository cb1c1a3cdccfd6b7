/* Positions and boxes, in degrees of WGS 84. */
#pragma once
#include <stdbool.h>

typedef struct {
    double lon_deg, lat_deg;
} gs_position;

/* A box that a user gives crosses the antimeridian if its west is greater than its east. */
typedef struct {
    double west_deg, south_deg, east_deg, north_deg;
} gs_box;

/* Where a point or a box lies with respect to a shape. */
typedef enum {
    GS_OUTSIDE,
    GS_ON_BORDER,
    GS_INSIDE,
} gs_side;

#define GS_WORLD ((gs_box){-180, -90, 180, 90})

/* Borders count. Only `box` may cross the antimeridian. */
static inline bool gs_box_touches(gs_box box, gs_box plain)
{
    bool past_west = plain.east_deg >= box.west_deg, short_of_east = plain.west_deg <= box.east_deg;
    return plain.north_deg >= box.south_deg && plain.south_deg <= box.north_deg &&
           (box.west_deg > box.east_deg ? past_west || short_of_east : past_west && short_of_east);
}
