/* The polygon index on the standard districts: look-ups against GEOS, pushes against a build, and a
 * start from the local store against one from the file. All times are CPU time. */
#include "bench/support/measure.h"
#include "cli/generate/standard_layers.h"
#include "index/load/layer_file.h"
#include "index/polygon/layer_internal.h"
#include "index/store/store.h"
#include "tests/unit/support/layer_oracle.h"

#include <cpl_vsi.h>

enum {
    EVENTS = 1 << 22,
    ORACLE_EVENTS = 1 << 19,
    ROUNDS = 7,
};

/* Events and pushes are dated within this time from 1970. */
#define PERIOD_US (30 * GS_DAY_US)

static gs_error err;
static size_t district_count = GS_STANDARD_DISTRICTS, push_count = 10000;
static char *folder;
static double lon_deg[EVENTS], lat_deg[EVENTS];
static int64_t time_us[EVENTS];
static uint32_t answers[EVENTS];

static void make_events(const gs_standard_country *country, gs_random *random)
{
    for (size_t i = 0; i < EVENTS; i++) {
        gs_standard_position(country, random, &lon_deg[i], &lat_deg[i]);
        time_us[i] = (int64_t)gs_random_below(random, PERIOD_US);
    }
}

static double look_up_ns(const gs_layer *layer)
{
    double start = cpu_seconds();
    for (size_t i = 0; i < EVENTS; i += GS_BATCH_ROWS)
        gs_layer_locate(layer, &(gs_points){GS_BATCH_ROWS, lon_deg + i, lat_deg + i, time_us + i},
                        answers + i);
    return (cpu_seconds() - start) / EVENTS * 1e9;
}

/* Exits unless GEOS agrees with the layer. */
static double geos_look_up_ns(const layer_oracle *oracle, const gs_layer *layer)
{
    look_up_ns(layer);
    double start = cpu_seconds();
    for (size_t i = 0; i < ORACLE_EVENTS; i++)
        if (oracle_locate(oracle, lon_deg[i], lat_deg[i], time_us[i]) != answers[i])
            or_exit(
                gs_fail(&err, GS_FAILED, "GEOS disagrees at %.17g %.17g", lon_deg[i], lat_deg[i]),
                &err);
    return (cpu_seconds() - start) / ORACLE_EVENTS * 1e9;
}

static void measure_look_up(const gs_layer *layer, const gs_batch *districts)
{
    layer_oracle oracle = oracle_new(districts);
    /* GEOS indexes a shape only when it is first asked, which is not to be counted. */
    geos_look_up_ns(&oracle, layer);
    double geos_ns = geos_look_up_ns(&oracle, layer), ours_ns = INFINITY;
    oracle_free(&oracle);
    for (int round = 0; round < ROUNDS; round++)
        ours_ns = fmin(ours_ns, look_up_ns(layer));
    const char *path = gs_locators(&(size_t){0})->name;
    double target = strcmp(path, "AVX-512") == 0 ? 60 : strcmp(path, "AVX2") == 0 ? 40 : 25;
    report("Point look-up against GEOS STRtree with prepared geometry", geos_ns / ours_ns,
           "at_least", target, "%.1f ns against %.0f ns, with %s; the layer takes %zu MB", ours_ns,
           geos_ns, path, gs_layer_size(layer) >> 20U);
}

static void measure_restore(const gs_layer *layer, double load_s, double build_s)
{
    gs_store *store = gs_store_open(folder, folder);
    gs_store_save_layer(store, "districts", layer, "");
    gs_store_close(store);

    double start = cpu_seconds();
    store = gs_store_open(folder, folder);
    gs_layer *restored = gs_store_restore_layer(store, "districts");
    gs_store_close(store);
    double restore_s = cpu_seconds() - start;
    if (!restored)
        or_exit(gs_fail(&err, GS_FAILED, "the store has lost the layer"), &err);

    static uint32_t expected[EVENTS];
    look_up_ns(layer);
    memcpy(expected, answers, sizeof answers);
    look_up_ns(restored);
    if (memcmp(expected, answers, sizeof answers) != 0)
        or_exit(gs_fail(&err, GS_FAILED, "the restored layer gives other answers"), &err);
    gs_layer_release(restored);
    report("Start from a built index against building it from its file",
           (load_s + build_s) / restore_s, "at_least", 10,
           "%.2f s from the store against %.2f s to load and %.2f s to index", restore_s, load_s,
           build_s);
}

static int grow(double *x, double *y, void *centre)
{
    const double *from = centre;
    *x += (*x - from[0]) / 20;
    *y += (*y - from[1]) / 20;
    return 1;
}

/* A district, a twentieth wider from some time on. */
static gs_batch make_push(const gs_batch *districts, gs_random *random)
{
    gs_batch push = gs_batch_like(districts);
    gs_batch_append(&push, districts, gs_random_below(random, district_count), 1);
    *gs_column_values(&push.columns.items[GS_VALID_FROM_COLUMN], int64_t) =
        (int64_t)gs_random_below(random, PERIOD_US);

    gs_column *shapes = &push.columns.items[GS_SHAPE_COLUMN];
    GEOSGeometry *shape = gs_geos_read(gs_column_bytes(shapes, 0));
    double box[4];
    GEOSGeom_getExtent_r(gs_geos(), shape, &box[0], &box[1], &box[2], &box[3]);
    GEOSGeometry *grown = GEOSGeom_transformXY_r(
        gs_geos(), shape, grow, (double[]){(box[0] + box[2]) / 2, (box[1] + box[3]) / 2});
    gs_column_truncate(shapes, 0);
    gs_geos_write(grown, &shapes->values);
    gs_column_end_row(shapes);
    gs_geos_free(grown);
    gs_geos_free(shape);
    return push;
}

/* Adds the pushes to `districts`. */
static void measure_pushes(gs_layer *baseline, gs_batch *districts, double build_s,
                           gs_random *random)
{
    gs_layer *layer = gs_layer_retain(baseline), *next;
    double push_s = 0;
    for (size_t i = 0; i < push_count; i++) {
        gs_batch push = make_push(districts, random);
        double start = cpu_seconds();
        or_exit(gs_layer_apply(layer, &push, &next, &err), &err);
        gs_layer_release(layer);
        push_s += (cpu_seconds() - start) / (double)push_count;
        layer = next;
        gs_batch_append(districts, &push, 0, 1);
        gs_batch_free(&push);
    }
    report("One-polygon push against a full build", push_s / build_s, "at_most", 0.02,
           "%.2f ms against %.2f s", push_s * 1e3, build_s);

    layer_oracle oracle = oracle_new(districts);
    geos_look_up_ns(&oracle, layer);
    oracle_free(&oracle);
    double before_ns = INFINITY, after_ns = INFINITY;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        before_ns = fmin(before_ns, look_up_ns(baseline));
        after_ns = fmin(after_ns, look_up_ns(layer));
    }
    report("Look-up after many pushes against before", after_ns / before_ns, "at_most", 1.2,
           "%.1f ns after %zu pushes against %.1f ns", after_ns, push_count, before_ns);
    gs_layer_release(layer);
}

/* Returns the time that reading and checking the file takes. */
static double load_districts(const gs_standard_country *country, gs_batch *districts)
{
    gs_batch regions;
    or_exit(gs_standard_layers(country, district_count, districts, &regions, &err), &err);
    char *path = gs_format("%s/districts.fgb", folder);
    or_exit(gs_feature_file_write(path, districts, &err), &err);
    gs_batch_free(districts);
    gs_batch_free(&regions);

    double start = cpu_seconds();
    or_exit(
        gs_layer_file_load(&(gs_layer_options){.path = path, .id_field = "code"}, districts, &err),
        &err);
    free(path);
    return cpu_seconds() - start;
}

static void remove_folder(void)
{
    VSIRmdirRecursive(folder);
    free(folder);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--quick") == 0) {
        district_count /= 20;
        push_count /= 20;
    }
    folder = gs_format("%s/geosluice-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        or_exit(gs_fail(&err, GS_FAILED, "cannot create %s", folder), &err);
    atexit(remove_folder);

    gs_standard_country country = gs_standard_country_of(1);
    gs_random random = {2};
    make_events(&country, &random);
    gs_batch districts;
    double load_s = load_districts(&country, &districts);

    gs_batch copy = gs_batch_like(&districts);
    gs_batch_append(&copy, &districts, 0, districts.rows);
    gs_layer *layer;
    double start = cpu_seconds();
    or_exit(gs_layer_build(&copy, 1, &layer, &err), &err);
    double build_s = cpu_seconds() - start;

    measure_look_up(layer, &districts);
    measure_restore(layer, load_s, build_s);
    measure_pushes(layer, &districts, build_s, &random);
    gs_layer_release(layer);
    gs_batch_free(&districts);
    return 0;
}
