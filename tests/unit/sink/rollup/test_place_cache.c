#include "tests/unit/support/check.h"

#include "sink/rollup/place_cache.h"
#include "sink/rollup/range_key.h"

enum {
    POINTS = 50000
};

/* A small area repeats its cells, and a large one has more of them than the cache holds. */
static void check_grid(const char *spec, double side_deg)
{
    static double lon_deg[POINTS], lat_deg[POINTS];
    static uint64_t cells[POINTS], cached[POINTS], plain[POINTS];
    gs_grid_options options = gs_grid_options_of(spec);
    gs_grid *grid;
    gs_error err;
    assert_ok(gs_grid_open(&options, &grid, &err));
    gs_place_cache *cache = gs_place_cache_new(grid);
    gs_random random = test_random();
    for (int batch = 0; batch < 3; batch++) {
        for (size_t i = 0; i < POINTS; i++) {
            lon_deg[i] = gs_random_between(&random, -side_deg, side_deg);
            lat_deg[i] = gs_random_between(&random, -side_deg, side_deg);
        }
        lon_deg[0] = lat_deg[0] = 0; /* GeoSOT's cell 0 must not pass for an unused slot */
        gs_grid_locate(grid, &(gs_points){.rows = POINTS, .lon_deg = lon_deg, .lat_deg = lat_deg},
                       cells);
        gs_place_cache_find(cache, cells, POINTS, cached);
        gs_grid_centres(grid, cells, POINTS, lon_deg, lat_deg);
        gs_places_of_centres(lon_deg, lat_deg, POINTS, plain);
        assert_memory_equal(cached, plain, sizeof plain);
    }
    gs_place_cache_free(cache);
    gs_grid_free(grid);
    gs_grid_options_free(&options);
}

TEST(cached_places_are_those_of_the_centres)
{
    check_grid("geosot:10", 2);
    check_grid("square:50", 0.01);
    check_grid("square:50", 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cached_places_are_those_of_the_centres),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
