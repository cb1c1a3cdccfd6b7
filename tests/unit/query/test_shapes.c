#include "query/shape/shape_set.h"
#include "query/shape/wkt.h"
#include "tests/unit/support/check.h"

#include <geodesic.h>
#include <math.h>

static const gs_position places[] = {{-8.47, 51.9}, {0, 0}, {180, -17}, {-179.999, 66}, {30, 89}};

static double between(gs_random *random, double low, double high)
{
    return low + (high - low) * (double)gs_random_below(random, 1U << 30) / (1U << 30);
}

static gs_shape_set *set_of(const char *text, double buffer_m, gs_set_rules rules, size_t cells)
{
    gs_error err;
    gs_shape_set *set = gs_shape_set_new(rules, GS_GEOSOT_DEFAULT_LEVEL);
    assert_ok(gs_shape_set_add_each(set, gs_bytes_of(text), buffer_m, &err));
    gs_shape_set_finish(set, cells, 1);
    return set;
}

static bool holds(const gs_shape_set *set, gs_position point)
{
    gs_set_search search = {0};
    uint64_t id = gs_geosot_id(point.lon_deg, point.lat_deg, GS_GEOSOT_DEFAULT_LEVEL);
    bool answer = gs_shape_set_holds(set, (int64_t)id, point, &search);
    free(search.members.items);
    return answer;
}

static gs_position go(gs_position from, double bearing_deg, double distance_m)
{
    struct geod_geodesic earth;
    geod_init(&earth, 6378137, 1 / 298.257223563);
    gs_position to;
    geod_direct(&earth, from.lat_deg, from.lon_deg, bearing_deg, distance_m, &to.lat_deg,
                &to.lon_deg, NULL);
    return to;
}

static bool geos_covers(const GEOSPreparedGeometry *shape, gs_position point)
{
    return GEOSPreparedIntersectsXY_r(gs_geos(), shape, point.lon_deg, point.lat_deg) ||
           (fabs(point.lon_deg) == 180 &&
            GEOSPreparedIntersectsXY_r(gs_geos(), shape, -point.lon_deg, point.lat_deg));
}

/* Vertices and points lie on one lattice, so that many points lie on edges or a rounding off. */
TEST(polygons_on_a_lattice_agree_with_geos)
{
    gs_error err;
    gs_random random = test_random();
    size_t inside = 0;
    for (size_t round = 0; round < 300; round++) {
        gs_position middle = places[round % GS_COUNT(places)];
        double step = (double[]){0.1, 1.0 / 60, 1.0 / 3600, 1e-5}[round % 4];
        gs_buffer text = {0};
        for (int corner = 0; corner < 8; corner++) {
            double reach = between(&random, 3, 9), angle = corner * M_PI / 4;
            gs_buffer_printf(&text, "%s%.17g %.17g", corner ? "," : "",
                             middle.lon_deg + step * rint(reach * cos(angle)),
                             middle.lat_deg + step * rint(reach * sin(angle)));
        }
        GEOSGeometry *shape;
        assert_ok(gs_wkt_read(gs_buffer_bytes(&text), &shape, &err));
        const GEOSPreparedGeometry *oracle = GEOSPrepare_r(gs_geos(), shape);
        gs_shape_set *set = set_of(gs_buffer_text(&text), 0, (gs_set_rules){0}, round % 3 * 4000);
        for (int i = 0; i < 21 * 21; i++) {
            int east = i % 21 - 10, north = i / 21 - 10;
            gs_position point = {remainder(middle.lon_deg + step * east, 360),
                                 middle.lat_deg + step * north};
            point.lon_deg *= point.lon_deg == 180 && i % 2 ? -1 : 1;
            assert_int_equal(holds(set, point), geos_covers(oracle, point));
            inside += geos_covers(oracle, point);
        }
        gs_shape_set_free(set);
        GEOSPreparedGeom_destroy_r(gs_geos(), oracle);
        gs_geos_free(shape);
        gs_buffer_free(&text);
    }
    assert_true(inside > 20000);
}

TEST(a_buffer_around_a_point_is_right_to_a_millimetre)
{
    gs_random random = test_random();
    for (size_t round = 0; round < 100; round++) {
        gs_position middle = places[round % GS_COUNT(places)];
        double buffer_m = pow(10, between(&random, 0, 7));
        char *text = gs_format("POINT (%.17g %.17g)", middle.lon_deg, middle.lat_deg);
        gs_shape_set *set = set_of(text, buffer_m, (gs_set_rules){0}, 4000);
        for (int i = 0; i < 50; i++) {
            double bearing_deg = between(&random, 0, 360);
            assert_true(holds(set, go(middle, bearing_deg, between(&random, 0, buffer_m))));
            assert_true(holds(set, go(middle, bearing_deg, buffer_m - 0.001)));
            assert_false(holds(set, go(middle, bearing_deg, buffer_m + 0.001)));
        }
        gs_shape_set_free(set);
        free(text);
    }
}

/* A geodesic that leaves a parallel or a meridian at a right angle is the shortest way to it. */
TEST(a_buffer_beside_a_long_edge_is_right_to_a_millimetre)
{
    gs_random random = test_random();
    for (size_t round = 0; round < 60; round++) {
        bool is_parallel = round % 2;
        double buffer_m = pow(10, between(&random, 0, 5.7));
        gs_shape_set *set =
            set_of(is_parallel ? "LINESTRING (160 70, 200 70)" : "LINESTRING (179 -20, 179 60)",
                   buffer_m, (gs_set_rules){0}, 4000);
        for (int i = 0; i < 50; i++) {
            gs_position on = is_parallel ? (gs_position){between(&random, 160, 200), 70}
                                         : (gs_position){179, between(&random, -20, 60)};
            double bearing_deg = (is_parallel ? 0 : 90) + i % 2 * 180;
            assert_true(holds(set, go(on, bearing_deg, buffer_m - 0.001)));
            assert_false(holds(set, go(on, bearing_deg, buffer_m + 0.001)));
        }
        gs_shape_set_free(set);
    }
}

TEST(the_antimeridian_is_no_border_where_a_shape_was_only_cut)
{
    gs_shape_set *set =
        set_of("170 0, 190 0, 190 10, 170 10", 0, (gs_set_rules){.interior_only = true}, 1000);
    assert_true(holds(set, (gs_position){180, 5}) && holds(set, (gs_position){-180, 5}));
    assert_false(holds(set, (gs_position){180, 10}) || holds(set, (gs_position){-170, 5}));
    gs_shape_set_free(set);
}

TEST(range_lists_include_their_ends_and_may_overlap)
{
    gs_shape_set *set =
        set_of("RANGELIST (3 20, 15 70, -5 0), rangelist(0 3,70 9223372036854775807)", 0,
               (gs_set_rules){.of_ranges = true, .needs_all = true}, 0);
    gs_set_search search = {0};
    for (int64_t id = 0; id < 100; id++)
        assert_int_equal(gs_shape_set_holds(set, id, (gs_position){0}, &search),
                         id == 0 || id == 3 || id == 70);
    free(search.members.items);
    gs_shape_set_free(set);
}

/* Member n has n % 3 squares, one above the other, from longitude n / 10 on. */
TEST(members_that_threads_cover_keep_their_numbers)
{
    const size_t members = 200;
    gs_error err;
    gs_shape_set *set = gs_shape_set_new((gs_set_rules){0}, GS_GEOSOT_DEFAULT_LEVEL);
    for (size_t n = 0; n < members; n++) {
        gs_buffer text = {0};
        for (size_t lat = 0; lat < n % 3; lat++)
            gs_buffer_printf(&text,
                             "%sPOLYGON ((%zue-1 %zu, %zu9e-2 %zu, %zu9e-2 %zu.1, %zue-1 %zu.1))",
                             lat > 0 ? ", " : "", n, lat, n, lat, n, lat, n, lat);
        assert_ok(gs_shape_set_add_one(set, gs_buffer_bytes(&text), 0, &err));
        gs_buffer_free(&text);
    }
    gs_shape_set_finish(set, 10000, 3);
    gs_set_search search = {0};
    for (size_t i = 0; i < 3 * members; i++) {
        size_t n = i % members, lat = i / members;
        gs_position point = {(double)n / 10 + 0.005, (double)lat + 0.005};
        uint64_t id = gs_geosot_id(point.lon_deg, point.lat_deg, GS_GEOSOT_DEFAULT_LEVEL);
        gs_shape_set_find(set, (int64_t)id, point, &search);
        assert_int_equal(search.members.count, lat < n % 3);
        assert_true(search.members.count == 0 || search.members.items[0] == n);
    }
    free(search.members.items);
    gs_shape_set_free(set);
}

TEST(text_that_is_cut_short_is_refused_with_its_place)
{
    const char *text =
        "GEOMETRYCOLLECTION (MULTIPOLYGON Z (((0 0 1, 4 0 1, 4 4 1), (2 1 1, 3 1 1, 3 2 1))), "
        "MULTIPOINT (7 7, (8 8)), POLYGON EMPTY, LINESTRING (1 1, 2e0 9))";
    gs_error err;
    GEOSGeometry *shape;
    for (size_t size = 0; size < strlen(text); size++)
        assert_fails(gs_wkt_read((gs_bytes){text, size}, &shape, &err), GS_BAD_INPUT,
                     "at character");
    assert_ok(gs_wkt_read(gs_bytes_of(text), &shape, &err));
    double area;
    GEOSArea_r(gs_geos(), shape, &area);
    assert_true(area == 7.5);
    gs_geos_free(shape);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(polygons_on_a_lattice_agree_with_geos),
        cmocka_unit_test(a_buffer_around_a_point_is_right_to_a_millimetre),
        cmocka_unit_test(a_buffer_beside_a_long_edge_is_right_to_a_millimetre),
        cmocka_unit_test(the_antimeridian_is_no_border_where_a_shape_was_only_cut),
        cmocka_unit_test(range_lists_include_their_ends_and_may_overlap),
        cmocka_unit_test(members_that_threads_cover_keep_their_numbers),
        cmocka_unit_test(text_that_is_cut_short_is_refused_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
