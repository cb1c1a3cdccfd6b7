/* An MTL file gives only the north-up frame of the image, which can be twice the size of the tilted
 * scene. The scene is a parallelogram that touches each side of that frame: the orbit gives the
 * directions of its sides, the sensor its width, and the frame its centre and length. */
#include "catalog/formats/footprint.h"
#include "catalog/formats/format.h"
#include "index/geometry/wgs84.h"

#include <math.h>

#define EARTH_RADIUS_KM 6371.0

/* Beyond these the scene is not a usual one, and the frame stands for it. */
#define MAX_MISFIT_KM 8.0
#define MAX_ROLL_DEG 0.5

enum {
    ROWS_AN_ORBIT = 248,
    EQUATOR_ROW = 60, /* going south */
};

/* From the Earth's centre, in its radii. */
typedef struct {
    double x, y, z;
} vector;

static vector sum(vector a, double times, vector b)
{
    return (vector){a.x + times * b.x, a.y + times * b.y, a.z + times * b.z};
}

static double dot(vector a, vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector cross(vector a, vector b)
{
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static vector unit(vector a)
{
    return sum((vector){0}, 1 / sqrt(dot(a, a)), a);
}

static vector corner_at(gs_record_builder *builder, const char *lon_path, const char *lat_path)
{
    double lon = gs_record_builder_number(builder, lon_path) * GS_RADIANS_PER_DEG,
           lat = gs_record_builder_number(builder, lat_path) * GS_RADIANS_PER_DEG;
    return (vector){cos(lat) * cos(lon), cos(lat) * sin(lon), sin(lat)};
}

#define CORNER(name) \
    corner_at(builder, "*/CORNER_" name "_LON_PRODUCT", "*/CORNER_" name "_LAT_PRODUCT")

typedef struct {
    vector along, across;
} directions;

static directions directions_at(gs_record_builder *builder, vector centre)
{
    double mission = gs_record_builder_number(builder, "substring-after(*/SPACECRAFT_ID, '_')");
    bool is_early = mission < 4;
    double inclination = (is_early ? 99.1 : 98.2) * GS_RADIANS_PER_DEG,
           days_an_orbit = is_early ? 18.0 / 251 : 16.0 / 233,
           phase = (gs_record_builder_number(builder, "*/WRS_ROW") - EQUATOR_ROW) * 2 * M_PI /
                   ROWS_AN_ORBIT;
    vector spin = cross((vector){0, 0, 1}, centre), east = unit(spin), north = cross(centre, east),
           flight = unit(sum(sum((vector){0}, cos(inclination), east),
                             -sin(inclination) * cos(phase), north)),
           track = unit(sum(flight, -days_an_orbit, spin));
    /* From Landsat 8 on, the satellite turns to face along its track on the turning ground. */
    return (directions){track, cross(centre, mission >= 8 ? track : flight)};
}

static json_t *position_of(vector point)
{
    double lon = atan2(point.y, point.x), lat = atan2(point.z, hypot(point.x, point.y));
    return json_pack("[ff]", round(lon / GS_RADIANS_PER_DEG * 1e5) / 1e5,
                     round(lat / GS_RADIANS_PER_DEG * 1e5) / 1e5);
}

json_t *gs_landsat_scene(gs_record_builder *builder)
{
    vector upper_left = CORNER("UL"), upper_right = CORNER("UR"), lower_left = CORNER("LL"),
           lower_right = CORNER("LR"),
           centre = unit(sum(sum(upper_left, 1, upper_right), 1, sum(lower_left, 1, lower_right))),
           rising = sum(upper_right, -1, lower_left), falling = sum(lower_right, -1, upper_left),
           /* Each is twice a side of the frame. */
        right = sum(rising, 1, falling), up = sum(rising, -1, falling);
    directions scene = directions_at(builder, centre);
    /* The frame also holds the ragged ends of the scan lines, which the scene leaves out. */
    bool is_mapper = gs_dom_test(builder->dom, builder->record, "contains(*/SENSOR_ID, 'TM')");
    double swath = (is_mapper ? 194 : 188) / EARTH_RADIUS_KM,
           framed = (is_mapper ? 203 : 191) / EARTH_RADIUS_KM,
           width_left = sqrt(dot(right, right)) / 2 - framed * fabs(dot(scene.across, unit(right))),
           height_left = sqrt(dot(up, up)) / 2 - framed * fabs(dot(scene.across, unit(up))),
           rightward = fabs(dot(scene.along, unit(right))),
           upward = fabs(dot(scene.along, unit(up))),
           length = width_left * rightward + height_left * upward,
           misfit_km = fabs(width_left * upward - height_left * rightward) * EARTH_RADIUS_KM;
    if (!(misfit_km < MAX_MISFIT_KM && length > 0) ||
        fabs(gs_record_builder_number(builder, "*/ROLL_ANGLE")) > MAX_ROLL_DEG)
        return NULL;

    static const double halves[][2] = {
        {-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}, {-0.5, -0.5}};
    json_t *ring = json_array();
    for (size_t i = 0; i < GS_COUNT(halves); i++)
        json_array_append_new(ring, position_of(sum(sum(centre, halves[i][0] * length, scene.along),
                                                    halves[i][1] * swath, scene.across)));
    return gs_geojson("Polygon", json_pack("[o]", ring));
}
