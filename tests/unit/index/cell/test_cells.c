/* Radio cells against a search that tries every version of every cell. */
#include "tests/unit/support/check.h"

#include "core/timestamp.h"
#include "index/cell/cells.h"
#include "index/cell/tree.h"
#include "index/geometry/geos.h"

#include <geodesic.h>
#include <math.h>

enum {
    NETS = 3,
    BANDS = 2,
    LAST_START_US = 6,
    POINTS = 300,
};

static gs_error err;
static struct geod_geodesic earth;

typedef struct {
    int net, cell, band; /* the first two are the key */
    int64_t from_us;
    bool retires;
    gs_position site;
    double azimuth_deg, width_deg; /* NaN where the list gives none */
    double reach_deg;              /* half the side of a square of coverage; 0 for none */
} version;

typedef struct {
    gs_position centre;
    double radius_m;
    size_t cell_count, push_count;
    bool has_coverage;
} scene;

typedef GS_LIST(version) versions;

static gs_position moved(gs_position from, double bearing_deg, double distance_m)
{
    gs_position to;
    geod_direct(&earth, from.lat_deg, from.lon_deg, bearing_deg, distance_m, &to.lat_deg,
                &to.lon_deg, NULL);
    return to;
}

static gs_position anywhere(const scene *in, gs_random *random)
{
    double bearing_deg = gs_random_between(random, 0, 360);
    return moved(in->centre, bearing_deg, gs_random_between(random, 0, in->radius_m));
}

static int below(gs_random *random, size_t bound)
{
    return (int)gs_random_below(random, bound);
}

/* Half of all versions share a site, so that ties are common. */
static void add_version(versions *all, const scene *in, gs_random *random)
{
    bool is_push = all->count >= in->cell_count;
    int number = is_push ? below(random, in->cell_count + 20) : (int)all->count;
    version v = {.net = 9 + number % NETS, .cell = number / NETS, .band = below(random, BANDS)};
    v.from_us = is_push ? below(random, LAST_START_US) : GS_START_OF_TIME;
    v.retires = is_push && below(random, 4) == 0;
    v.site = all->count > 0 && below(random, 2) ? all->items[below(random, all->count)].site
                                                : anywhere(in, random);
    v.azimuth_deg = below(random, 6) ? 10.0 * below(random, 37) : NAN;
    v.width_deg = below(random, 3) ? 5.0 + 10 * below(random, 20) : NAN;
    if (in->has_coverage && below(random, 8) == 0) {
        /* On a binary lattice, squares of one size have exactly one area. */
        v.site =
            (gs_position){round(v.site.lon_deg * 4096) / 4096, round(v.site.lat_deg * 4096) / 4096};
        v.reach_deg = (1 + below(random, 3)) / 512.0;
    }
    *gs_list_add(all) = v;
}

static void add_number(gs_column *column, double number)
{
    if (isnan(number))
        gs_column_add_nulls(column, 1);
    else
        gs_column_add_double(column, number);
}

static void add_shape(gs_column *shapes, const version *v)
{
    double x = v->site.lon_deg, y = v->site.lat_deg, reach = v->reach_deg;
    GEOSGeometry *shape = reach > 0 ? GEOSGeom_createRectangle_r(gs_geos(), x - reach, y - reach,
                                                                 x + reach, y + reach)
                                    : GEOSGeom_createPointFromXY_r(gs_geos(), x, y);
    gs_geos_write(shape, &shapes->values);
    gs_column_end_row(shapes);
    gs_geos_free(shape);
}

/* The attribute `number` is a version's place in `all`. */
static gs_batch as_features(const versions *all, size_t first, size_t count)
{
    static const char *const names[] = {"number", "band", "lon", "lat", "azimuth", "beam_width"};
    gs_batch features = gs_features_new(gs_type_of(GS_STRING));
    for (size_t i = 0; i < GS_COUNT(names); i++)
        gs_batch_add(&features, names[i], GS_FLOAT64);
    gs_column *columns = features.columns.items;
    for (; features.rows < count; features.rows++) {
        const version *v = &all->items[first + features.rows];
        gs_buffer_printf(&columns[GS_ID_COLUMN].values, "%d-%d", v->net, v->cell);
        gs_column_end_row(&columns[GS_ID_COLUMN]);
        gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], v->from_us);
        if (v->retires)
            gs_column_add_nulls(&columns[GS_SHAPE_COLUMN], 1);
        else
            add_shape(&columns[GS_SHAPE_COLUMN], v);
        double values[] = {(double)(v - all->items), v->band,        v->site.lon_deg,
                           v->site.lat_deg,          v->azimuth_deg, v->width_deg};
        for (size_t i = 0; i < GS_COUNT(values); i++)
            add_number(&columns[GS_FIRST_ATTRIBUTE_COLUMN + i], values[i]);
    }
    return features;
}

/* ---- The slow answers, as places in `all`, or -1 ---- */

static int valid_version(const versions *all, int net, int cell, int64_t time_us)
{
    const version *found = NULL;
    for (const version *v = all->items; v < all->items + all->count; v++)
        if (v->net == net && v->cell == cell && v->from_us <= time_us &&
            (!found || v->from_us >= found->from_us))
            found = v;
    return found && !found->retires ? (int)(found - all->items) : -1;
}

/* Lower is better: coverage comes before any distance. Infinite if it cannot serve. */
static double rank_of(const version *v, gs_position at, double max_distance_m)
{
    if (v->reach_deg > 0 && fabs(at.lon_deg - v->site.lon_deg) <= v->reach_deg &&
        fabs(at.lat_deg - v->site.lat_deg) <= v->reach_deg)
        return v->reach_deg - 1;
    double distance_m, bearing_deg;
    geod_inverse(&earth, v->site.lat_deg, v->site.lon_deg, at.lat_deg, at.lon_deg, &distance_m,
                 &bearing_deg, NULL);
    double width_deg = isnan(v->width_deg) ? GS_CELL_DEFAULT_BEAM_WIDTH_DEG : v->width_deg;
    bool faces = isnan(v->azimuth_deg) || distance_m == 0 ||
                 fabs(remainder(bearing_deg - v->azimuth_deg, 360)) <= width_deg / 2;
    return faces && distance_m <= max_distance_m ? distance_m : INFINITY;
}

static int serving_version(const versions *all, gs_position at, int band, int64_t time_us,
                           double max_distance_m)
{
    const version *best = NULL;
    double best_rank = INFINITY;
    for (const version *v = all->items; v < all->items + all->count; v++) {
        double rank = v->band == band ? rank_of(v, at, max_distance_m) : INFINITY;
        bool wins_tie = best && rank == best_rank &&
                        (v->net != best->net ? v->net < best->net : v->cell < best->cell);
        if ((rank < best_rank || wins_tie) &&
            valid_version(all, v->net, v->cell, time_us) == v - all->items) {
            best = v;
            best_rank = rank;
        }
    }
    return best ? (int)(best - all->items) : -1;
}

/* ---- Comparing ---- */

static int number_of(const gs_cells *cells, uint32_t found)
{
    const gs_schema *schema = gs_cells_schema(cells);
    const gs_column *model = gs_batch_find(schema, "number");
    gs_column numbers = gs_column_like(model);
    gs_cells_gather(cells, (size_t)(model - schema->columns.items), &found, 1, &numbers);
    int number = gs_column_is_null(&numbers, 0) ? -1 : (int)*gs_column_values(&numbers, double);
    gs_column_free(&numbers);
    return number;
}

/* On a site, by a sector's edge or the limit of its range, or anywhere. */
static gs_position awkward_point(const version *near, const scene *in, double max_distance_m,
                                 gs_random *random)
{
    double edge_deg = near->azimuth_deg + near->width_deg / 2;
    double hair = gs_random_between(random, -1e-4, 1e-4);
    switch (below(random, 6)) {
    case 0:
        return near->site;
    case 1:
        return moved(near->site, isnan(edge_deg) ? 0 : edge_deg + hair, in->radius_m / 100);
    case 2:
        return moved(near->site, isnan(edge_deg) ? 0 : near->azimuth_deg, max_distance_m + hair);
    default:
        return anywhere(in, random);
    }
}

static void assert_equals_search(const gs_cells *cells, const versions *all, const scene *in,
                                 double max_distance_m, gs_random *random)
{
    double lon_deg[POINTS], lat_deg[POINTS];
    int64_t time_us[POINTS];
    int serving[POINTS], named[POINTS], served = 0;
    gs_column bands = gs_column_new("band", gs_type_of(GS_INT32));
    gs_column keys = gs_column_new("key", gs_type_of(GS_STRING));
    for (size_t i = 0; i < POINTS; i++) {
        const version *near = &all->items[below(random, all->count)];
        gs_position at = awkward_point(near, in, max_distance_m, random);
        lon_deg[i] = at.lon_deg;
        lat_deg[i] = at.lat_deg;
        time_us[i] = below(random, LAST_START_US + 2) - 1;
        gs_column_add_int32(&bands, near->band);
        gs_buffer_printf(&keys.values, "%03d-%d", near->net, near->cell);
        gs_column_end_row(&keys);
        serving[i] = serving_version(all, at, near->band, time_us[i], max_distance_m);
        named[i] = valid_version(all, near->net, near->cell, time_us[i]);
        served += serving[i] >= 0;
    }
    assert_true(served > POINTS / (in->cell_count < 200 ? 20 : 4));

    uint32_t found[POINTS];
    gs_cells_serve(cells, &(gs_points){POINTS, lon_deg, lat_deg, time_us},
                   (const gs_column *[]){&bands}, found);
    for (size_t i = 0; i < POINTS; i++)
        if (number_of(cells, found[i]) != serving[i])
            fail_msg("at %.17g %.17g: version %d, not %d", lon_deg[i], lat_deg[i],
                     number_of(cells, found[i]), serving[i]);
    gs_cells_find(cells, &keys, time_us, found);
    for (size_t i = 0; i < POINTS; i++)
        assert_int_equal(number_of(cells, found[i]), named[i]);
    gs_column_free(&keys);
    gs_column_free(&bands);
}

/* After the pushes, the first snapshot must still give its old answers. */
static void check_scene(scene in)
{
    gs_random random = test_random();
    gs_cell_options options = {.max_distance_m = in.radius_m / 5,
                               .matches = &(gs_cell_match){"band", "band"},
                               .match_count = 1,
                               .attributes = (const char *[]){"number"},
                               .attribute_count = 1};
    versions all = {0};
    while (all.count < in.cell_count + in.push_count)
        add_version(&all, &in, &random);
    gs_batch features = as_features(&all, 0, in.cell_count);
    gs_cells *first, *next;
    assert_ok(gs_cells_build(&options, &features, 1, &first, &err));

    gs_cells *last = gs_cells_retain(first);
    for (size_t done = in.cell_count, count; done < all.count; done += count) {
        count = 1 + gs_random_below(&random, GS_MIN(all.count - done, 8));
        features = as_features(&all, done, count);
        assert_ok(gs_cells_apply(last, &features, &next, &err));
        gs_batch_free(&features);
        gs_cells_release(last);
        last = next;
    }
    assert_equals_search(last, &all, &in, options.max_distance_m, &random);
    all.count = in.cell_count;
    assert_equals_search(first, &all, &in, options.max_distance_m, &random);
    gs_cells_release(last);
    gs_cells_release(first);
    free(all.items);
}

TEST(a_city_with_coverage_polygons_and_history)
{
    check_scene((scene){{-8.47, 51.9}, 3000, 600, 120, true});
}

TEST(more_pushes_than_cells)
{
    check_scene((scene){{116.3, 39.9}, 3000, 300, 700, true});
}

TEST(across_the_antimeridian)
{
    check_scene((scene){{180, -16.8}, 20000, 400, 50, false});
}

TEST(around_the_poles)
{
    check_scene((scene){{0, 90}, 5000, 200, 30, false});
    check_scene((scene){{0, -89.99}, 5000, 200, 30, false});
}

TEST(at_the_longest_range)
{
    check_scene((scene){{30, 45}, 5 * GS_CELL_MAX_DISTANCE_M, 300, 30, false});
}

TEST(sites_within_centimetres)
{
    check_scene((scene){{-70, -33}, 1, 200, 30, false});
}

/* A tree has a level for each power of eight, and the last node of each may be nearly empty. */
TEST(trees_of_awkward_sizes)
{
    static const size_t counts[] = {16, 17, 18, 127, 128, 129, 130, 1030};
    for (size_t i = 0; i < GS_COUNT(counts); i++)
        check_scene((scene){{10, 50}, 300, counts[i], 3, false});
}

TEST(a_bad_version_is_refused_with_its_key)
{
    versions all = {(version[]){{.net = 1, .cell = 2}, {.net = 1, .cell = 3, .azimuth_deg = 361}},
                    2, 2};
    gs_batch features = as_features(&all, 0, 1);
    gs_cells *cells, *next;
    assert_ok(gs_cells_build(&(gs_cell_options){0}, &features, 1, &cells, &err));
    features = as_features(&all, 1, 1);
    assert_fails(gs_cells_apply(cells, &features, &next, &err), GS_BAD_INPUT,
                 "cell 1-3: azimuth is \"361");
    gs_batch_free(&features);
    gs_cells_release(cells);
}

int main(void)
{
    geod_init(&earth, GS_WGS84_RADIUS_M, GS_WGS84_FLATTENING);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_city_with_coverage_polygons_and_history),
        cmocka_unit_test(more_pushes_than_cells),
        cmocka_unit_test(across_the_antimeridian),
        cmocka_unit_test(around_the_poles),
        cmocka_unit_test(at_the_longest_range),
        cmocka_unit_test(sites_within_centimetres),
        cmocka_unit_test(trees_of_awkward_sizes),
        cmocka_unit_test(a_bad_version_is_refused_with_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
