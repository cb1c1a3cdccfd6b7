/* A tile of the sinusoidal grid that MODIS and VIIRS land products share. Its sides are curved, and
 * the edge of the map cuts it, so the four corners in its metadata can be degrees off. */
#include "catalog/formats/footprint.h"
#include "catalog/formats/format.h"
#include "index/geometry/geos.h"
#include "index/geometry/wgs84.h"

#include <math.h>

#define TOLERANCE_DEG 0.01

/* A tile's id is this, then three digits of its column and three of its row. */
#define FIRST_ID 51000000

enum {
    TILE_DEG = 10,
    COLUMNS = 36,
    ROWS = 18,
    MAX_HALVINGS = 10,
};

/* It is drawn north and east of the grid's centre, and mirrored into place. */
typedef struct {
    int lon_sign, lat_sign;
    json_t *ring;
} pen;

/* The latitude at which a side runs off the map. */
static double reach_deg(double easting_deg)
{
    return acos(easting_deg / 180) / GS_RADIANS_PER_DEG;
}

static gs_position on_side(double easting_deg, double lat_deg)
{
    return (gs_position){fmin(easting_deg / cos(lat_deg * GS_RADIANS_PER_DEG), 180), lat_deg};
}

static void add_vertex(pen *self, gs_position at)
{
    /* Adding zero turns -0 into 0. */
    json_t *vertex = json_pack("[ff]", self->lon_sign * round(at.lon_deg * 1e6) / 1e6 + 0.0,
                               self->lat_sign * round(at.lat_deg * 1e6) / 1e6 + 0.0);
    if (!json_equal(vertex, json_array_get(self->ring, json_array_size(self->ring) - 1)))
        json_array_append(self->ring, vertex);
    json_decref(vertex);
}

/* Adds the vertices from `a` to `b`, both included. */
static void add_side(pen *self, double easting_deg, gs_position a, gs_position b, int halvings)
{
    gs_position middle = on_side(easting_deg, (a.lat_deg + b.lat_deg) / 2);
    double span_deg = b.lon_deg - a.lon_deg, rise_deg = b.lat_deg - a.lat_deg,
           stray_deg = fabs((a.lon_deg + span_deg / 2 - middle.lon_deg) * rise_deg) /
                       hypot(span_deg, rise_deg);
    if (halvings < MAX_HALVINGS && stray_deg > TOLERANCE_DEG) {
        add_side(self, easting_deg, a, middle, halvings + 1);
        add_side(self, easting_deg, middle, b, halvings + 1);
    } else {
        add_vertex(self, a);
        add_vertex(self, b);
    }
}

json_t *gs_modis_tile(double id)
{
    if (!(id >= FIRST_ID && id < FIRST_ID + COLUMNS * 1000) || (int)id % 1000 >= ROWS)
        return NULL;
    int east = ((int)id - FIRST_ID) / 1000 - COLUMNS / 2, north = ROWS / 2 - 1 - (int)id % 1000;
    double inner_deg = TILE_DEG * GS_MAX(east, -1 - east), outer_deg = inner_deg + TILE_DEG,
           low_deg = TILE_DEG * GS_MAX(north, -1 - north),
           high_deg = fmin(low_deg + TILE_DEG, reach_deg(inner_deg)),
           cut_deg = fmax(low_deg, fmin(high_deg, reach_deg(outer_deg)));
    if (high_deg - low_deg < TOLERANCE_DEG)
        return NULL;
    pen self = {east < 0 ? -1 : 1, north < 0 ? -1 : 1, json_array()};
    add_side(&self, outer_deg, on_side(outer_deg, low_deg), on_side(outer_deg, cut_deg), 0);
    add_vertex(&self, on_side(outer_deg, high_deg));
    add_side(&self, inner_deg, on_side(inner_deg, high_deg), on_side(inner_deg, low_deg), 0);
    add_vertex(&self, on_side(outer_deg, low_deg));
    return gs_geojson("Polygon", json_pack("[o]", self.ring));
}
