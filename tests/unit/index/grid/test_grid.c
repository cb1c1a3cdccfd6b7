/* Ids are held against other implementations in tests/e2e/index/test_grids.py. */
#include "tests/unit/support/check.h"

#include "core/random.h"
#include "index/grid/builtin.h"
#include "index/grid/geosot.h"
#include "index/grid/grid.h"

#include <math.h>

static gs_error err;

static gs_status open_grid(const char *spec, gs_grid **grid)
{
    gs_grid_options options = gs_grid_options_of(spec);
    gs_status status = gs_grid_open(&options, grid, &err);
    gs_grid_options_free(&options);
    return status;
}

static void *open_state(const gs_grid_plugin *plugin, const char *spec)
{
    const char *colon = strchr(spec, ':');
    void *state = plugin->open(colon ? colon + 1 : "", &(gs_grid_opening){0});
    assert_non_null(state);
    return state;
}

static uint64_t id_at(gs_grid *grid, double lon_deg, double lat_deg)
{
    uint64_t id;
    gs_grid_locate(grid, &(gs_points){1, &lon_deg, &lat_deg, NULL}, &id);
    return id;
}

TEST(geosot_gives_the_published_codes)
{
    static const struct {
        double lon_deg, lat_deg;
        int level;
        const char *code;
        uint64_t id;
    } rows[] = {
        {116 + 18 / 60.0 + 54.82 / 3600, 39 + 54 / 60.0 + 37.01 / 3600, 21,
         "G001310322-230230-310312", 125538848054},
        {116.31522216796875, 39.910277777777778, 15, "G001310322-230230", 30649132},
        {76.233, 27.688, 32, "G001023122-203103-131010.33003300330", 339638376531246140},
        {1, 1, 1, "G0", 0},
        {-1, 1, 1, "G1", 1},
        {1, -1, 1, "G2", 2},
        {-1, -1, 1, "G3", 3},
        {116.3, 39.9, 21, "G001310322-230230-000000", 125538844672},
        {-73.9857, 40.7484, 21, "G101203001-313211-221220", 1205843417704},
        {-58.3816, -34.6037, 21, "G300311030-210310-112303", 3355654178227},
    };
    for (size_t i = 0; i < GS_COUNT(rows); i++) {
        char code[GS_GEOSOT_TEXT_SIZE];
        uint64_t id = gs_geosot_id(rows[i].lon_deg, rows[i].lat_deg, rows[i].level);
        gs_geosot_format(id, rows[i].level, code);
        assert_string_equal(code, rows[i].code);
        assert_uint_equal(id, rows[i].id);
    }
}

/* Counter-clockwise means that the point lies to the left of every side. */
static void assert_outline_holds(gs_grid *grid, uint64_t id, double lon_deg, double lat_deg)
{
    gs_grid_corner corners[GS_GRID_MAX_CORNERS];
    size_t count = gs_grid_outline(grid, id, corners);
    assert_true(count >= 4);
    for (size_t i = 0; i < count; i++) {
        gs_grid_corner from = corners[i], to = corners[(i + 1) % count];
        double dx = to.lon_deg - from.lon_deg, dy = to.lat_deg - from.lat_deg;
        double left = dx * (lat_deg - from.lat_deg) - dy * (lon_deg - from.lon_deg);
        /* Sides that are straight on the sphere bend a little in degrees. */
        assert_true(left > -1e-3 * (dx * dx + dy * dy));
        assert_true(hypot(dx, dy) < 0.02);
    }
}

TEST(a_cell_holds_its_points_and_lies_in_its_parent)
{
    static const struct {
        const gs_grid_plugin *plugin;
        const char *fine, *coarse;
    } grids[] = {
        {&gs_grid_geosot, "geosot:21", "geosot:20"},
        {&gs_grid_geosot, "geosot:16", "geosot:15"},
        {&gs_grid_geosot, "geosot:32", "geosot:31"},
        {&gs_grid_geohash, "geohash:7", "geohash:6"},
        {&gs_grid_s2, "s2:16", "s2:15"},
        {&gs_grid_s2, "s2:25", "s2:24"},
        {&gs_grid_h3, "h3:9", "h3:8"},
        {&gs_grid_square, "square", "square:100"},
        {&gs_grid_square, "square:25:EPSG:3857", "square:50:EPSG:3857"},
    };
    gs_random random = test_random();
    for (size_t i = 0; i < GS_COUNT(grids); i++) {
        gs_grid *fine, *coarse;
        assert_ok(open_grid(grids[i].fine, &fine));
        assert_ok(open_grid(grids[i].coarse, &coarse));
        void *opened = open_state(grids[i].plugin, grids[i].fine);
        int strays = 0, count = 2000;
        for (int k = 0; k < count; k++) {
            double lon_deg = gs_random_between(&random, -179, 179);
            double lat_deg = gs_random_between(&random, -75, 75);
            uint64_t id = id_at(fine, lon_deg, lat_deg);
            assert_outline_holds(fine, id, lon_deg, lat_deg);
            strays += grids[i].plugin->parent(opened, id) != id_at(coarse, lon_deg, lat_deg);
        }
        /* Hexagons do not nest: a fourteenth of their area lies outside the parent. */
        assert_int_in_range(strays, 0, strcmp(gs_grid_name(fine), "h3") == 0 ? count / 8 : 0);
        assert_uint_equal(id_at(fine, -180, 12.3), id_at(fine, 180, 12.3));
        assert_uint_equal(id_at(fine, NAN, NAN), GS_GRID_NO_CELL);
        grids[i].plugin->close(opened);
        gs_grid_free(coarse);
        gs_grid_free(fine);
    }
}

TEST(the_coarsest_cells_have_no_parent)
{
    static const char *const specs[] = {"geosot:1", "geohash:1", "s2:0", "h3:0"};
    const gs_grid_plugin *plugins[] = {&gs_grid_geosot, &gs_grid_geohash, &gs_grid_s2, &gs_grid_h3};
    for (size_t i = 0; i < GS_COUNT(specs); i++) {
        gs_grid *grid;
        assert_ok(open_grid(specs[i], &grid));
        void *opened = open_state(plugins[i], specs[i]);
        assert_uint_equal(plugins[i]->parent(opened, id_at(grid, 10, 50)), GS_GRID_NO_CELL);
        plugins[i]->close(opened);
        gs_grid_free(grid);
    }
}

TEST(an_id_has_a_text_form_even_where_its_column_holds_numbers)
{
    gs_grid *grid;
    assert_ok(open_grid("geosot:9", &grid));
    assert_string_equal(gs_grid_format(grid, id_at(grid, 116.3, 39.9)).text, "G001310322");
    gs_grid_free(grid);
}

TEST(wrong_settings_are_explained)
{
    gs_grid *grid;
    assert_fails(open_grid("h4", &grid), GS_BAD_CONFIG, "choose geosot");
    assert_fails(open_grid("h3:16", &grid), GS_BAD_CONFIG, "from 0 to 15");
    assert_fails(open_grid("square:12.5", &grid), GS_BAD_CONFIG, "whole number");
    assert_fails(open_grid("square:50:EPSG:4326", &grid), GS_BAD_CONFIG, "projected CRS");
    assert_fails(open_grid("./absent.so", &grid), GS_BAD_CONFIG, "cannot load");
}

TEST(a_box_of_centres_holds_those_of_all_its_points)
{
    static const char *const specs[] = {
        "square:50", "square:5000:EPSG:3857", "h3:7", "s2:12", "geohash:5", "geosot:15"};
    gs_random random = {1};
    for (size_t i = 0; i < GS_COUNT(specs); i++) {
        gs_grid *grid;
        assert_ok(open_grid(specs[i], &grid));
        size_t narrow = 0;
        for (int trial = 0; trial < 500; trial++) {
            double west = gs_random_between(&random, -180, 179),
                   south = gs_random_between(&random, -84, 83);
            gs_box points = {west, south, west + gs_random_between(&random, 0, 1), south + 0.3},
                   box = gs_grid_bound_centres(grid, points);
            uint64_t id = id_at(grid, trial % 2 ? west : points.east_deg,
                                gs_random_between(&random, south, points.north_deg)),
                     ids[2];
            double lon_deg, lat_deg;
            gs_grid_centres(grid, &id, 1, &lon_deg, &lat_deg);
            assert_true(lon_deg >= box.west_deg && lon_deg <= box.east_deg);
            assert_true(lat_deg >= box.south_deg && lat_deg <= box.north_deg);
            gs_geosot_id_bounds(box, 21, ids);
            assert_true(ids[0] <= gs_geosot_id(lon_deg, lat_deg, 21));
            assert_true(ids[1] >= gs_geosot_id(lon_deg, lat_deg, 21));
            narrow += box.east_deg - box.west_deg < 5;
        }
        assert_true(narrow > 400);
        gs_grid_free(grid);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(geosot_gives_the_published_codes),
        cmocka_unit_test(a_cell_holds_its_points_and_lies_in_its_parent),
        cmocka_unit_test(the_coarsest_cells_have_no_parent),
        cmocka_unit_test(an_id_has_a_text_form_even_where_its_column_holds_numbers),
        cmocka_unit_test(wrong_settings_are_explained),
        cmocka_unit_test(a_box_of_centres_holds_those_of_all_its_points),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
