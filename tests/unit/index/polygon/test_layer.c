#include "tests/unit/support/check.h"

#include "cli/generate/standard_layers.h"
#include "core/parallel.h"
#include "index/geometry/shape.h"
#include "index/load/layer_file.h"
#include "index/polygon/layer_internal.h"
#include "tests/unit/support/layer_oracle.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define REAL_POINTS 100000
#else
#define REAL_POINTS 10000000
#endif

enum {
    LAST_START_US = 8
};

static gs_error err;

/* ---- Making features ---- */

static gs_batch new_features(void)
{
    gs_batch features = gs_features_new(gs_type_of(GS_INT64));
    gs_batch_add(&features, "label", GS_STRING);
    return features;
}

/* Takes `shape`; NULL retires the feature. */
static void add_feature(gs_batch *features, int64_t id, int64_t from_us, GEOSGeometry *shape)
{
    gs_column *columns = features->columns.items;
    gs_buffer wkb = {0};
    gs_shape_report report = {.empty = true};
    if (shape) {
        gs_geos_write(shape, &wkb);
        assert_ok(gs_shape_from_wkb(gs_buffer_bytes(&wkb), &columns[GS_SHAPE_COLUMN].values,
                                    &report, &err));
    }
    if (report.empty)
        gs_column_add_nulls(&columns[GS_SHAPE_COLUMN], 1);
    else
        gs_column_end_row(&columns[GS_SHAPE_COLUMN]);
    gs_column_add_int64(&columns[GS_ID_COLUMN], id);
    gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], from_us);
    gs_buffer_printf(&columns[GS_FIRST_ATTRIBUTE_COLUMN].values, "%lld from %lld", (long long)id,
                     (long long)from_us);
    gs_column_end_row(&columns[GS_FIRST_ATTRIBUTE_COLUMN]);
    features->rows++;
    gs_buffer_free(&wkb);
    gs_geos_free(shape);
}

static GEOSGeometry *box(double west, double south, double east, double north)
{
    return GEOSGeom_createRectangle_r(gs_geos(), west, south, east, north);
}

static GEOSGeometry *polygon(const double *xy, unsigned count)
{
    GEOSCoordSequence *ring = GEOSCoordSeq_copyFromBuffer_r(gs_geos(), xy, count, false, false);
    return GEOSGeom_createPolygon_r(gs_geos(), GEOSGeom_createLinearRing_r(gs_geos(), ring), NULL,
                                    0);
}

/* Snapping to a coarse `step` makes shapes share vertices and edges, and cross themselves. */
static GEOSGeometry *blob(gs_random *random, double lon, double lat, double radius, double step)
{
    double xy[2 * 101];
    size_t count = 3 + gs_random_below(random, 97);
    for (size_t i = 0; i < count; i++) {
        double angle = 2 * M_PI * (double)i / (double)count;
        double reach = radius * gs_random_between(random, 0.3, 1);
        xy[2 * i] = round((lon + reach * cos(angle)) / step) * step;
        xy[2 * i + 1] = fmax(-90, fmin(round((lat + reach * sin(angle)) / step) * step, 90));
    }
    memcpy(xy + 2 * count, xy, 2 * sizeof *xy);
    return polygon(xy, (unsigned)count + 1);
}

static gs_layer *build_from_copy(const gs_batch *features)
{
    gs_batch copy = gs_batch_like(features);
    gs_batch_append(&copy, features, 0, features->rows);
    gs_layer *layer;
    assert_ok(gs_layer_build(&copy, 2, &layer, &err));
    return layer;
}

static void push(gs_layer **layer, const gs_batch *features, size_t first, size_t count)
{
    gs_batch some = gs_batch_like(features);
    gs_batch_append(&some, features, first, count);
    gs_layer *next;
    assert_ok(gs_layer_apply(*layer, &some, &next, &err));
    gs_layer_release(*layer);
    *layer = next;
    gs_batch_free(&some);
}

static uint32_t locate(const gs_layer *layer, double lon_deg, double lat_deg, int64_t time_us)
{
    uint32_t version;
    gs_layer_locate(layer, &(gs_points){1, &lon_deg, &lat_deg, &time_us}, &version);
    return version;
}

/* ---- Comparing with GEOS ---- */

typedef struct {
    gs_position from, to;
} edge;

typedef GS_LIST(edge) edges;

static void add_edges(const GEOSGeometry *shape, edges *all)
{
    gs_geometries rings = {0};
    gs_geos_take_parts(GEOSBoundary_r(gs_geos(), shape), GEOS_LINESTRING, &rings);
    for (size_t r = 0; r < rings.count; r++) {
        const GEOSCoordSequence *ring = GEOSGeom_getCoordSeq_r(gs_geos(), rings.items[r]);
        for (int i = 1; i < GEOSGetNumCoordinates_r(gs_geos(), rings.items[r]); i++) {
            edge *e = gs_list_add(all);
            GEOSCoordSeq_getXY_r(gs_geos(), ring, (unsigned)i - 1, &e->from.lon_deg,
                                 &e->from.lat_deg);
            GEOSCoordSeq_getXY_r(gs_geos(), ring, (unsigned)i, &e->to.lon_deg, &e->to.lat_deg);
        }
        gs_geos_free(rings.items[r]);
    }
    free(rings.items);
}

static double snap_to_cut(double deg, int bits)
{
    double size = ldexp(1, bits), units = deg * GS_PLANE_UNITS_PER_DEG + GS_PLANE_ORIGIN;
    return (round(units / size) * size - GS_PLANE_ORIGIN) / GS_PLANE_UNITS_PER_DEG;
}

/* On a vertex or an edge, or at any distance from one, from the last bit to ten degrees. */
static gs_position awkward_point(const edges *all, gs_random *random)
{
    edge e = all->items[gs_random_below(random, all->count)];
    uint64_t kind = gs_random_below(random, 32);
    double along = kind % 4 == 0 ? 0 : kind % 4 == 1 ? 0.5 : gs_random_between(random, 0, 1);
    gs_position p = {e.from.lon_deg + along * (e.to.lon_deg - e.from.lon_deg),
                     e.from.lat_deg + along * (e.to.lat_deg - e.from.lat_deg)};
    double reach = kind < 4 ? 0 : pow(10, gs_random_between(random, kind < 12 ? -15 : -6, 1));
    p.lon_deg += reach * gs_random_between(random, -1, 1);
    p.lat_deg += kind == 12 ? 0 : reach * gs_random_between(random, -1, 1);
    if (kind == 13)
        p.lon_deg = gs_random_below(random, 2) ? 180 : -180;
    if (kind == 14)
        p.lon_deg = snap_to_cut(p.lon_deg, (int)gs_random_below(random, 16));
    if (kind == 15)
        p.lat_deg = snap_to_cut(p.lat_deg, (int)gs_random_below(random, 16));
    return (gs_position){fmax(-180, fmin(p.lon_deg, 180)), fmax(-90, fmin(p.lat_deg, 90))};
}

static void assert_same_feature(const gs_layer *layer, uint32_t found, const gs_batch *features,
                                uint32_t expected, gs_position at)
{
    size_t row;
    const gs_batch *batch = gs_polygon_versions_row(&layer->versions, found, &row);
    if (found == GS_NO_VERSION || expected == GS_NO_VERSION
            ? found != expected
            : gs_features_compare(batch, row, features, expected) != 0)
        fail_msg("at %.17g %.17g: version %u, but GEOS finds row %u", at.lon_deg, at.lat_deg, found,
                 expected);
}

/* With every instruction set that this processor has. */
static void assert_equals_geos(const gs_layer *layer, const gs_batch *features, size_t count,
                               gs_random *random)
{
    enum {
        ROWS = 2000
    };
    layer_oracle oracle = oracle_new(features);
    edges all = {0};
    for (size_t i = 0; i < oracle.count; i++)
        if (oracle.versions[i].shape)
            add_edges(oracle.versions[i].shape, &all);
    size_t path_count, hits = 0;
    const gs_locator *paths = gs_locators(&path_count);
    for (size_t done = 0; done < count && all.count > 0; done += ROWS) {
        double lon[ROWS], lat[ROWS];
        int64_t time_us[ROWS];
        uint32_t expected[ROWS], found[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            gs_position p = awkward_point(&all, random);
            lon[i] = p.lon_deg;
            lat[i] = p.lat_deg;
            time_us[i] = (int64_t)gs_random_below(random, LAST_START_US + 2) - 1;
            expected[i] = oracle_locate(&oracle, lon[i], lat[i], time_us[i]);
            hits += expected[i] != GS_NO_VERSION;
        }
        for (size_t path = 0; path < path_count; path++) {
            paths[path].locate(layer, &(gs_points){ROWS, lon, lat, time_us}, found);
            for (size_t i = 0; i < ROWS; i++)
                assert_same_feature(layer, found[i], features, expected[i],
                                    (gs_position){lon[i], lat[i]});
        }
    }
    assert_true(hits > count / 50);
    free(all.items);
    oracle_free(&oracle);
}

/* Takes `features`. */
static void check_layer(gs_batch *features, size_t count, size_t most_bytes)
{
    gs_random random = test_random();
    gs_layer *layer = build_from_copy(features);
    assert_uint_in_range(gs_layer_size(layer), 1, most_bytes);
    assert_equals_geos(layer, features, count, &random);
    gs_layer_release(layer);
    gs_batch_free(features);
}

static int saved_file(const gs_layer *layer)
{
    int file = memfd_create("layer", 0);
    assert_ok(gs_layer_save(layer, file, "a note", &err));
    return file;
}

static gs_layer *saved_and_restored(const gs_layer *layer)
{
    int file = saved_file(layer);
    gs_layer *restored;
    assert_ok(gs_layer_restore(file, "a note", &restored, &err));
    assert_uint_equal(gs_layer_version_count(restored), gs_layer_version_count(layer));
    close(file);
    return restored;
}

/* ---- Tests ---- */

TEST(the_smallest_polygon_wins_and_then_the_lowest_id)
{
    gs_batch features = new_features();
    add_feature(&features, 1, GS_START_OF_TIME, box(0, 0, 10, 10));
    add_feature(&features, 10, GS_START_OF_TIME, box(2, 2, 4, 4));
    add_feature(&features, 9, GS_START_OF_TIME, box(4, 2, 6, 4));
    add_feature(&features, 4, GS_START_OF_TIME, box(170, 80, 180, 90));
    add_feature(&features, 5, GS_START_OF_TIME, box(-180, 85, -179, 86));
    gs_layer *layer;
    assert_ok(gs_layer_build(&features, 1, &layer, &err));
    assert_int_equal(locate(layer, 10, 10, GS_END_OF_TIME), 0);
    assert_int_equal(locate(layer, 2, 3, GS_START_OF_TIME), 1);
    assert_int_equal(locate(layer, 4, 3, 0), 2);
    assert_int_equal(locate(layer, -180, 81, 0), 3);
    assert_int_equal(locate(layer, 175, 90, 0), 3);
    assert_int_equal(locate(layer, 180, 85.5, 0), 4);
    const double nowhere[] = {nextafter(10, 11), NAN, INFINITY, -1e300, 365, 517};
    for (size_t i = 0; i < GS_COUNT(nowhere); i++) {
        assert_int_equal(locate(layer, nowhere[i], 5, 0), GS_NO_VERSION);
        assert_int_equal(locate(layer, 5, nowhere[i], 0), GS_NO_VERSION);
    }
    gs_layer_release(layer);
}

TEST(a_spike_thinner_than_the_plane_can_show_holds_its_points)
{
    gs_batch features = new_features();
    double beside = nextafter(1, 2);
    add_feature(&features, 1, GS_START_OF_TIME,
                polygon((double[]){0, 0, 2, 0, 2, 1, beside, 1, 1, 3, 1, 1, 0, 1, 0, 0}, 8));
    gs_layer *layer;
    assert_ok(gs_layer_build(&features, 1, &layer, &err));
    assert_int_equal(locate(layer, 1, 2, 0), 0);
    assert_int_equal(locate(layer, beside, 2, 0), GS_NO_VERSION);
    gs_layer_release(layer);
}

TEST(random_layers_with_history_equal_geos)
{
    gs_random random = test_random();
    const gs_position places[] = {{0, 0}, {180, 65}, {-73.5, -89}, {116.3, 39.9}};
    for (size_t round = 0; round < 12; round++) {
        double size = pow(10, 1 - (double)(round % 6)), step = size / (round < 6 ? 16 : 1e6);
        gs_position place = places[gs_random_below(&random, GS_COUNT(places))];
        size_t baseline = round == 0 ? 0 : 40, total = 120;
        gs_batch features = new_features();
        for (size_t i = 0; i < total; i++) {
            double lon = place.lon_deg + size * gs_random_between(&random, -3, 3);
            double lat = place.lat_deg + size * gs_random_between(&random, -1, 3);
            bool retires = i >= baseline && gs_random_below(&random, 6) == 0;
            add_feature(
                &features, (int64_t)(i < baseline ? i : gs_random_below(&random, 50)),
                i < baseline ? GS_START_OF_TIME : (int64_t)gs_random_below(&random, LAST_START_US),
                retires ? NULL
                        : blob(&random, lon, lat, size * gs_random_between(&random, 0.1, 2), step));
        }
        gs_batch first = gs_batch_like(&features);
        gs_batch_append(&first, &features, 0, baseline);
        gs_layer *original = build_from_copy(&first), *layer = gs_layer_retain(original);
        for (size_t done = baseline, count; done < total; done += count) {
            count = 1 + gs_random_below(&random, GS_MIN(20, total - done));
            push(&layer, &features, done, count);
        }
        gs_layer *restored = saved_and_restored(layer);
        assert_equals_geos(layer, &features, 10000, &random);
        assert_equals_geos(restored, &features, 2000, &random);
        if (baseline > 0)
            assert_equals_geos(original, &first, 2000, &random);
        gs_layer_release(restored);
        gs_layer_release(layer);
        gs_layer_release(original);
        gs_batch_free(&first);
        gs_batch_free(&features);
    }
}

TEST(the_standard_layers_equal_geos)
{
    gs_standard_country country = gs_standard_country_of(test_random().state);
    gs_batch districts, regions;
    assert_ok(gs_standard_layers(&country, 2000, &districts, &regions, &err));
    check_layer(&districts, 100000, 10 << 20);
    check_layer(&regions, 20000, 10 << 20);
}

TEST(the_standard_districts_leave_no_gaps)
{
    gs_standard_country country = gs_standard_country_of(1);
    gs_batch districts, regions;
    assert_ok(gs_standard_layers(&country, REAL_POINTS / 500, &districts, &regions, &err));
    long double total = 0;
    for (size_t row = 0; row < districts.rows; row++) {
        double area;
        GEOSGeometry *shape =
            gs_geos_read(gs_column_bytes(&districts.columns.items[GS_SHAPE_COLUMN], row));
        GEOSArea_r(gs_geos(), shape, &area);
        total += area;
        gs_geos_free(shape);
    }
    assert_true(fabsl(total - 100 * 25) < 1e-10);
    gs_batch_free(&districts);
    gs_batch_free(&regions);
}

TEST(real_layers_equal_geos)
{
    const gs_layer_options layers[] = {
        {.path = "russia/regions.shp", .id_field = "ISO"},
        {.path = "russia/districts/chukotka.geojson", .id_field = "district"},
        {.path = "russia/federal-districts/far-east.geojson", .id_field = "Federal District"},
        {.path = "china/prefectures-wkt.csv", .id_field = "id"},
        {.path = "ireland/lea_137.geojson", .id_field = "LE_ID"},
    };
    for (size_t i = 0; i < GS_COUNT(layers); i++) {
        char name[100];
        snprintf(name, sizeof name, "boundaries/%s", layers[i].path);
        gs_layer_options options = layers[i];
        options.path = shared_data(name);
        gs_batch features;
        assert_ok(gs_layer_file_load(&options, &features, &err));
        check_layer(&features, REAL_POINTS / GS_COUNT(layers), 20 << 20);
    }
}

TEST(wedges_that_meet_at_a_point_stay_small)
{
    const int count = 2000;
    gs_batch features = new_features();
    for (int i = 0; i < count; i++) {
        double a = 2 * M_PI * i / count, b = 2 * M_PI * (i + 1) / count;
        add_feature(&features, i, GS_START_OF_TIME,
                    polygon((double[]){0, 0, cos(a), sin(a), cos(b), sin(b), 0, 0}, 4));
    }
    check_layer(&features, 2000, 8 << 20);
}

TEST(long_thin_slivers_stay_small)
{
    gs_batch features = new_features();
    for (int i = 0; i < 1000; i++) {
        double x = i * 1e-6;
        add_feature(&features, i, GS_START_OF_TIME,
                    polygon((double[]){x, 0, x + 1e-6, 0, x + 50, 50, x, 0}, 4));
    }
    check_layer(&features, 2000, 4 << 20);
}

TEST(stacked_copies_stay_small)
{
    gs_batch features = new_features();
    for (int i = 0; i < 500; i++) {
        add_feature(&features, 1000 - i, GS_START_OF_TIME, blob(&(gs_random){7}, 5, 5, 1, 1e-7));
        add_feature(&features, 1, i - 495, blob(&(gs_random){8}, 9, 5, 1, 1e-7));
    }
    check_layer(&features, 2000, 16 << 20);
}

TEST(areas_are_those_of_geos_to_the_last_bit)
{
    gs_random random = test_random();
    gs_batch features = new_features();
    for (int i = 0; i < 200; i++)
        add_feature(&features, i, GS_START_OF_TIME, blob(&random, 179.3, 10.1, 2, 0.3));
    gs_layer *layer = build_from_copy(&features);
    layer_oracle oracle = oracle_new(&features);
    for (size_t i = 0; i < oracle.count; i++)
        if (oracle.versions[i].shape)
            assert_true(layer->versions.items[i].polygon->area == oracle.versions[i].area);
    oracle_free(&oracle);
    gs_layer_release(layer);
    gs_batch_free(&features);
}

TEST(a_version_lasts_until_the_next_whatever_order_they_come_in)
{
    gs_batch features = new_features();
    add_feature(&features, 7, GS_START_OF_TIME, box(0, 0, 1, 1));
    gs_layer *layer = build_from_copy(&features);
    add_feature(&features, 7, 300, NULL);
    add_feature(&features, 7, 100, box(0, 0, 2, 2));
    add_feature(&features, 7, 100, box(0, 0, 3, 3));
    for (size_t i = 1; i < 4; i++)
        push(&layer, &features, i, 1);
    push(&layer, &features, 1, 3);
    assert_int_equal(gs_layer_version_count(layer), 4);

    size_t count;
    assert_memory_equal(gs_layer_history(layer, &count), ((uint32_t[]){0, 3, 1}), 12);
    assert_int_equal(count, 3);
    assert_int_equal(gs_layer_version_at(layer, 2).period.until_us, 100);
    assert_int_equal(gs_layer_version_at(layer, 1).shape.size, 0);
    assert_int_equal(locate(layer, 0.5, 0.5, 99), 0);
    assert_int_equal(locate(layer, 0.5, 0.5, 100), 3);
    assert_int_equal(locate(layer, 2.5, 2.5, 299), 3);
    assert_int_equal(locate(layer, 0.5, 0.5, 300), GS_NO_VERSION);

    gs_column labels = gs_column_like(&gs_layer_schema(layer)->columns.items[3]);
    gs_column ids = gs_column_like(&gs_layer_schema(layer)->columns.items[0]);
    const uint32_t versions[] = {3, GS_NO_VERSION, 0};
    gs_layer_gather(layer, 3, versions, 3, &labels);
    gs_layer_gather(layer, 0, versions, 3, &ids);
    assert_true(gs_bytes_equal(gs_column_bytes(&labels, 0), gs_bytes_of("7 from 100")));
    assert_true(
        gs_bytes_equal(gs_column_bytes(&labels, 2), gs_bytes_of("7 from -9223372036854775808")));
    assert_true(gs_column_is_null(&labels, 1) && gs_column_is_null(&ids, 1));
    assert_int_equal(labels.null_count + ids.null_count, 2);
    assert_int_equal(gs_column_values(&ids, int64_t)[0], 7);
    gs_column_free(&labels);
    gs_column_free(&ids);
    gs_layer_release(layer);
    gs_batch_free(&features);
}

static gs_status push_text_id(const gs_layer *layer, const char *id, gs_bytes shape, gs_layer **out)
{
    gs_batch one = gs_features_new(gs_type_of(GS_STRING));
    gs_column_add_bytes(&one.columns.items[GS_ID_COLUMN], gs_bytes_of(id));
    gs_column_add_int64(&one.columns.items[GS_VALID_FROM_COLUMN], 5);
    gs_column_add_bytes(&one.columns.items[GS_SHAPE_COLUMN], shape);
    gs_column_add_int32(gs_batch_add(&one, "unknown", GS_INT32), 1);
    one.rows = 1;
    gs_status status = gs_layer_apply(layer, &one, out, &err);
    gs_batch_free(&one);
    return status;
}

TEST(pushes_are_cast_to_the_baseline_or_refused)
{
    gs_batch features = new_features();
    add_feature(&features, 7, GS_START_OF_TIME, box(0, 0, 1, 1));
    gs_layer *layer, *next;
    assert_ok(gs_layer_build(&features, 1, &layer, &err));
    gs_bytes shape = gs_layer_version_at(layer, 0).shape;
    assert_fails(push_text_id(layer, "seven", shape, &next), GS_BAD_INPUT,
                 "\"seven\" does not fit");
    for (size_t size = 0; size < shape.size; size++)
        assert_fails(push_text_id(layer, "7", (gs_bytes){shape.data, size}, &next), GS_BAD_INPUT,
                     "id 7 is not a polygon");

    assert_ok(push_text_id(layer, "7", shape, &next));
    assert_int_equal(gs_layer_version_at(next, 0).period.until_us, 5);
    gs_column labels = gs_column_new("label", gs_type_of(GS_STRING));
    gs_layer_gather(next, 3, (uint32_t[]){1, 0}, 2, &labels);
    assert_true(gs_column_is_null(&labels, 0) && !gs_column_is_null(&labels, 1));
    gs_column_free(&labels);
    gs_layer_release(next);
    gs_layer_release(layer);
}

static gs_layer *chessboard(int side)
{
    gs_batch features = new_features();
    for (int x = 0; x < side; x++)
        for (int y = 0; y < side; y++)
            add_feature(&features, x * side + y, GS_START_OF_TIME, box(x, y, x + 1, y + 1));
    gs_layer *layer;
    assert_ok(gs_layer_build(&features, 2, &layer, &err));
    return layer;
}

static gs_status push_and_compare(void *context, size_t index, gs_error *error)
{
    const gs_layer *shared = context;
    gs_batch one = new_features();
    double x = (double)index;
    add_feature(&one, -1, 0, box(x + 0.25, 0.25, x + 0.75, 0.75));
    gs_layer *own;
    gs_status status = gs_layer_apply(shared, &one, &own, error);
    gs_batch_free(&one);
    if (status != GS_OK)
        return status;
    size_t fresh = 0;
    for (size_t i = 0; i < own->directory.tiles.count; i++)
        fresh += own->directory.tiles.items[i].tile->references == 1;
    if (fresh > 8 || locate(own, x + 0.5, 0.5, 0) != 1600 ||
        locate(shared, x + 0.5, 0.5, 0) != 40 * index)
        status = gs_fail(error, GS_FAILED, "push %zu went wrong, with %zu new tiles", index, fresh);
    gs_layer_release(own);
    return status;
}

TEST(threads_share_all_that_their_pushes_do_not_touch)
{
    gs_layer *layer = chessboard(40);
    assert_true(layer->directory.tiles.count > 30);
    assert_ok(gs_parallel_for(40, 4, push_and_compare, layer, &err));
    gs_layer_release(layer);
}

TEST(a_push_keeps_the_image_of_its_layer_mapped)
{
    gs_layer *built = chessboard(40), *restored = saved_and_restored(built), *pushed;
    gs_batch one = new_features();
    add_feature(&one, 9999, GS_START_OF_TIME, box(0.25, 0.25, 0.75, 0.75));
    assert_ok(gs_layer_apply(restored, &one, &pushed, &err));
    gs_layer_release(restored);
    gs_layer *again = saved_and_restored(pushed);
    for (int x = 0; x < 40; x++) {
        uint32_t wanted = x == 0 ? 1600 : locate(built, x + 0.5, 0.5, 0);
        assert_uint_equal(locate(pushed, x + 0.5, 0.5, 0), wanted);
        assert_uint_equal(locate(again, x + 0.5, 0.5, 0), wanted);
        assert_uint_equal(locate(again, x, 1, 0), locate(built, x, 1, 0));
    }
    gs_batch_free(&one);
    gs_layer_release(again);
    gs_layer_release(pushed);
    gs_layer_release(built);
}

static void flip_bit(int file, off_t offset)
{
    char byte;
    assert_int_equal(pread(file, &byte, 1, offset), 1);
    byte ^= 0x40;
    assert_int_equal(pwrite(file, &byte, 1, offset), 1);
}

TEST(a_damaged_short_newer_or_mislabelled_image_is_refused)
{
    gs_layer *layer = chessboard(88), *restored;
    int file = saved_file(layer);
    off_t format_at = lseek(file, 0, SEEK_END) - GS_BUFFER_SLACK - 2 * (off_t)sizeof(uint64_t);
    assert_fails(gs_layer_restore(file, "another note", &restored, &err), GS_BAD_INPUT,
                 "out of date");
    for (off_t offset = format_at - 1; offset >= 0; offset -= format_at / 8) {
        flip_bit(file, offset);
        assert_fails(gs_layer_restore(file, "a note", &restored, &err), GS_BAD_INPUT, "damaged");
        flip_bit(file, offset);
    }
    flip_bit(file, format_at);
    assert_fails(gs_layer_restore(file, "a note", &restored, &err), GS_BAD_INPUT, "in format");
    assert_int_equal(ftruncate(file, format_at / 2), 0);
    assert_fails(gs_layer_restore(file, "a note", &restored, &err), GS_BAD_INPUT, "damaged");
    assert_int_equal(ftruncate(file, 0), 0);
    assert_fails(gs_layer_restore(file, "a note", &restored, &err), GS_BAD_INPUT, "cut short");
    close(file);
    gs_layer_release(layer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_smallest_polygon_wins_and_then_the_lowest_id),
        cmocka_unit_test(a_spike_thinner_than_the_plane_can_show_holds_its_points),
        cmocka_unit_test(random_layers_with_history_equal_geos),
        cmocka_unit_test(the_standard_layers_equal_geos),
        cmocka_unit_test(the_standard_districts_leave_no_gaps),
        cmocka_unit_test(real_layers_equal_geos),
        cmocka_unit_test(wedges_that_meet_at_a_point_stay_small),
        cmocka_unit_test(long_thin_slivers_stay_small),
        cmocka_unit_test(stacked_copies_stay_small),
        cmocka_unit_test(areas_are_those_of_geos_to_the_last_bit),
        cmocka_unit_test(a_version_lasts_until_the_next_whatever_order_they_come_in),
        cmocka_unit_test(pushes_are_cast_to_the_baseline_or_refused),
        cmocka_unit_test(threads_share_all_that_their_pushes_do_not_touch),
        cmocka_unit_test(a_push_keeps_the_image_of_its_layer_mapped),
        cmocka_unit_test(a_damaged_short_newer_or_mislabelled_image_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
