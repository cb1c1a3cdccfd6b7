/* Grids that estimate a point's cell give the same id as the plain way, even on an edge. */
#include "tests/unit/support/check.h"

#include "core/memory.h"
#include "core/random.h"
#include "index/geometry/directions.h"
#include "index/geometry/wgs84.h"
#include "index/grid/grid.h"
#include "index/grid/h3_lattice.h"

#include <h3/h3api.h>
#include <inttypes.h>
#include <proj.h>

enum {
    POINTS = 30000
};

static double lons_deg[POINTS], lats_deg[POINTS];
static uint64_t ids[POINTS];
static const gs_points points = {POINTS, lons_deg, lats_deg, NULL};

static gs_grid *open_grid(const char *type, int level)
{
    char *spec = gs_format("%s:%d", type, level);
    gs_grid_options options = gs_grid_options_of(spec);
    gs_grid *grid;
    gs_error err;
    assert_ok(gs_grid_open(&options, &grid, &err));
    gs_grid_options_free(&options);
    free(spec);
    return grid;
}

/* A distance of either sign, from far below a millimetre up to `most_deg`. */
static double nudge_deg(gs_random *random, double most_deg)
{
    return gs_random_between(random, -most_deg, most_deg) *
           pow(10, gs_random_between(random, -14, 0));
}

static void put_near(size_t i, gs_position at, gs_random *random, double most_deg)
{
    double lon_deg = remainder(at.lon_deg + nudge_deg(random, most_deg), 360);
    lons_deg[i] = lon_deg == -180 ? 180 : lon_deg;
    lats_deg[i] = fmax(-90, fmin(90, at.lat_deg + nudge_deg(random, most_deg)));
}

/* Half of the points lie anywhere, and half near a pole, the equator or a meridian that matters. */
static void scatter(gs_random *random)
{
    for (size_t i = 0; i < POINTS; i++) {
        gs_position at = {gs_random_between(random, -180, 180),
                          asin(gs_random_between(random, -1, 1)) / GS_RADIANS_PER_DEG};
        if (i % 8 == 1 || i % 8 == 3)
            at.lat_deg = 90 * ((double)gs_random_below(random, 3) - 1);
        if (i % 8 == 3 || i % 8 == 5)
            at.lon_deg = 3 * round(at.lon_deg / 3);
        if (i % 8 == 7)
            at.lon_deg = 180;
        put_near(i, at, random, i % 3 ? 1 : 0);
    }
}

/* Moves each point to a corner of its cell, or beside one. */
static void move_to_corners(gs_grid *grid, gs_random *random)
{
    for (size_t i = 0; i < POINTS; i++) {
        gs_grid_corner corners[GS_GRID_MAX_CORNERS];
        size_t count = gs_grid_outline(grid, ids[i], corners);
        gs_grid_corner corner = corners[gs_random_below(random, count)];
        put_near(i, (gs_position){corner.lon_deg, corner.lat_deg}, random, i % 4 ? 1e-3 : 0);
    }
}

TEST(directions_stay_well_within_their_stated_error)
{
    gs_random random = test_random();
    scatter(&random);
    for (size_t first = 0; first + GS_DIRECTION_BLOCK <= POINTS; first += GS_DIRECTION_BLOCK) {
        gs_directions found;
        gs_directions_of(lons_deg + first, lats_deg + first, GS_DIRECTION_BLOCK, &found);
        for (size_t i = 0; i < GS_DIRECTION_BLOCK; i++) {
            double lon = lons_deg[first + i] * GS_RADIANS_PER_DEG,
                   lat = lats_deg[first + i] * GS_RADIANS_PER_DEG;
            assert_true(fabs(found.x[i] - cos(lat) * cos(lon)) < GS_DIRECTION_ERROR / 5);
            assert_true(fabs(found.y[i] - cos(lat) * sin(lon)) < GS_DIRECTION_ERROR / 5);
            assert_true(fabs(found.z[i] - sin(lat)) < GS_DIRECTION_ERROR / 5);
        }
    }
}

/* ---- H3 ---- */

static void compare_with_h3(gs_grid *grid, int resolution)
{
    gs_grid_locate(grid, &points, ids);
    for (size_t i = 0; i < POINTS; i++) {
        H3Index wanted;
        LatLng at = {degsToRads(lats_deg[i]), degsToRads(lons_deg[i])};
        assert_int_equal(latLngToCell(&at, resolution, &wanted), E_SUCCESS);
        assert_uint_equal(ids[i], wanted);
    }
    char text[17];
    h3ToString(ids[0], text, sizeof text);
    assert_string_equal(gs_grid_format(grid, ids[0]).text, text);
}

/* The base cells' centres are the pentagons, the faces' centres, and the middles of their sides. */
static void scatter_at_base_cells(gs_random *random)
{
    H3Index cells[122];
    getRes0Cells(cells);
    for (size_t i = 0; i < POINTS; i++) {
        LatLng at;
        cellToLatLng(cells[i % GS_COUNT(cells)], &at);
        put_near(i, (gs_position){radsToDegs(at.lng), radsToDegs(at.lat)}, random, 20);
    }
}

TEST(h3_ids_are_the_librarys)
{
    gs_random random = test_random();
    for (int resolution = 0; resolution <= 15; resolution++) {
        gs_grid *grid = open_grid("h3", resolution);
        for (int round = 0; round < 2; round++) {
            (round == 0 ? scatter : scatter_at_base_cells)(&random);
            compare_with_h3(grid, resolution);
            move_to_corners(grid, &random);
            compare_with_h3(grid, resolution);
        }
        gs_grid_free(grid);
    }
}

TEST(h3s_library_is_seldom_asked_about_a_place_twice)
{
    gs_random random = test_random();
    for (size_t i = 0; i < POINTS; i++) {
        lons_deg[i] = gs_random_between(&random, -180, 180);
        lats_deg[i] = gs_random_between(&random, -90, 90);
    }
    for (int resolution = 0; resolution <= 11; resolution++) {
        gs_h3_lattice *lattice = gs_h3_lattice_new(resolution);
        gs_h3_lattice_locate(lattice, lons_deg, lats_deg, POINTS, ids);
        assert_true(gs_h3_lattice_locate(lattice, lons_deg, lats_deg, POINTS, ids) < POINTS / 50);
        free(lattice);
    }
}

/* ---- S2, one level at a time as its documentation describes it ---- */

static uint32_t s2_leaf(double u)
{
    double s = u >= 0 ? 0.5 * sqrt(1 + 3 * u) : 1 - 0.5 * sqrt(1 - 3 * u);
    return (uint32_t)fmin(s * 0x1p30, 0x1p30 - 1);
}

static uint64_t s2_cell(double lon, double lat, int level)
{
    static const unsigned positions[4][4] = {
        {0, 1, 3, 2}, {0, 3, 1, 2}, {2, 3, 1, 0}, {2, 1, 3, 0}};
    double x = cos(lon) * cos(lat), y = sin(lon) * cos(lat), z = sin(lat), axes[] = {x, y, z};
    unsigned axis = fabs(x) > fabs(y) ? (fabs(x) > fabs(z) ? 0 : 2) : (fabs(y) > fabs(z) ? 1 : 2);
    unsigned face = axes[axis] < 0 ? axis + 3 : axis, orientation = face & 1;
    double u[] = {y, -x, -x, z, z, -y}, v[] = {z, z, -y, y, -x, -x};
    uint32_t i = s2_leaf(u[face] / axes[axis]), j = s2_leaf(v[face] / axes[axis]);
    uint64_t id = face;
    for (int bit = 29; bit >= 30 - level; bit--) {
        unsigned position = positions[orientation][(i >> bit & 1) << 1 | (j >> bit & 1)];
        id = id << 2 | position;
        orientation ^= position == 0 ? 1 : position == 3 ? 3 : 0;
    }
    return (id << 1 | 1) << 2 * (30 - level);
}

TEST(s2_ids_are_those_that_libm_gives)
{
    gs_random random = test_random();
    for (int level = 0; level <= 30; level++) {
        gs_grid *grid = open_grid("s2", level);
        scatter(&random);
        for (int round = 0; round < 2; round++) {
            if (round > 0)
                move_to_corners(grid, &random);
            gs_grid_locate(grid, &points, ids);
            for (size_t i = 0; i < POINTS; i++)
                assert_uint_equal(ids[i], s2_cell(lons_deg[i] * GS_RADIANS_PER_DEG,
                                                  lats_deg[i] * GS_RADIANS_PER_DEG, level));
        }
        gs_grid_free(grid);
    }
}

/* ---- Squares ---- */

static void compare_with_proj(gs_grid *grid, int size_m, PJ *zones[2][61])
{
    gs_grid_locate(grid, &points, ids);
    for (size_t i = 0; i < POINTS; i++) {
        int zone = (int)fmin(floor(lons_deg[i] / 6) + 31, 60), is_south = lats_deg[i] < 0;
        PJ **exact = &zones[is_south][zone];
        if (!*exact) {
            char *steps = gs_format("+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad "
                                    "+step +proj=utm +ellps=WGS84 +zone=%d%s",
                                    zone, is_south ? " +south" : "");
            *exact = proj_create(NULL, steps);
            free(steps);
        }
        PJ_XY at = proj_trans(*exact, PJ_FWD, proj_coord(lons_deg[i], lats_deg[i], 0, 0)).xy;
        char *wanted = gs_format("%02d%c_E%" PRId64 "_N%" PRId64, zone, is_south ? 'S' : 'N',
                                 (int64_t)floor(at.x / size_m) * size_m,
                                 (int64_t)floor(at.y / size_m) * size_m);
        assert_string_equal(gs_grid_format(grid, ids[i]).text, wanted);
        free(wanted);
    }
}

TEST(squares_are_those_that_proj_gives_in_every_zone)
{
    static const int sizes_m[] = {1, 50, 1000};
    gs_random random = test_random();
    PJ *zones[2][61] = {0};
    for (size_t i = 0; i < GS_COUNT(sizes_m); i++) {
        gs_grid *grid = open_grid("square", sizes_m[i]);
        scatter(&random);
        compare_with_proj(grid, sizes_m[i], zones);
        move_to_corners(grid, &random);
        compare_with_proj(grid, sizes_m[i], zones);
        gs_grid_free(grid);
    }
    for (size_t zone = 0; zone < GS_COUNT(*zones); zone++) {
        proj_destroy(zones[0][zone]);
        proj_destroy(zones[1][zone]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(directions_stay_well_within_their_stated_error),
        cmocka_unit_test(h3_ids_are_the_librarys),
        cmocka_unit_test(h3s_library_is_seldom_asked_about_a_place_twice),
        cmocka_unit_test(s2_ids_are_those_that_libm_gives),
        cmocka_unit_test(squares_are_those_that_proj_gives_in_every_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
