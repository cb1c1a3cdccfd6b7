/* Serving cells among two million, against the nearest site by a GEOS STRtree, which heeds neither
 * sectors nor the shape of the earth. All times are CPU time. */
#include "bench/support/measure.h"
#include "cli/generate/standard_layers.h"
#include "core/timestamp.h"
#include "index/cell/cells.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"

#include <gperftools/malloc_extension_c.h>
#include <math.h>

enum {
    EVENTS = 1 << 20,
    GEOS_EVENTS = 1 << 17,
    ROUNDS = 3,
    SECTORS_PER_SITE = 3,
};

static gs_error err;
static double lon_deg[EVENTS], lat_deg[EVENTS];
static int64_t time_us[EVENTS];

static void add_site(gs_batch *features, const GEOSGeometry *site, double first_azimuth_deg)
{
    gs_column *columns = features->columns.items;
    for (int i = 0; i < SECTORS_PER_SITE; i++) {
        gs_column_add_int64(&columns[GS_ID_COLUMN], (int64_t)features->rows++);
        gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
        gs_geos_write(site, &columns[GS_SHAPE_COLUMN].values);
        gs_column_end_row(&columns[GS_SHAPE_COLUMN]);
        gs_column_add_double(&columns[GS_FIRST_ATTRIBUTE_COLUMN],
                             first_azimuth_deg + i * 360.0 / SECTORS_PER_SITE);
    }
}

static double serve_ns(const gs_cells *cells, size_t *served)
{
    uint32_t versions[GS_BATCH_ROWS];
    *served = 0;
    double start = cpu_seconds();
    for (size_t i = 0; i < EVENTS; i += GS_BATCH_ROWS) {
        gs_cells_serve(cells, &(gs_points){GS_BATCH_ROWS, lon_deg + i, lat_deg + i, time_us + i},
                       NULL, versions);
        for (size_t k = 0; k < GS_BATCH_ROWS; k++)
            *served += versions[k] != GS_NO_VERSION;
    }
    return (cpu_seconds() - start) / EVENTS * 1e9;
}

static double geos_nearest_ns(GEOSSTRtree *tree)
{
    double start = cpu_seconds();
    for (size_t i = 0; i < GEOS_EVENTS; i++) {
        GEOSGeometry *point = GEOSGeom_createPointFromXY_r(gs_geos(), lon_deg[i], lat_deg[i]);
        if (!GEOSSTRtree_nearest_r(gs_geos(), tree, point))
            or_exit(gs_fail(&err, GS_FAILED, "%s", gs_geos_error()), &err);
        gs_geos_free(point);
    }
    return (cpu_seconds() - start) / GEOS_EVENTS * 1e9;
}

/* A sanitized build has no tcmalloc, and gets 0. */
#pragma weak MallocExtension_GetNumericProperty
static size_t allocated_bytes(void)
{
    size_t bytes = 0;
    if (MallocExtension_GetNumericProperty)
        MallocExtension_GetNumericProperty("generic.current_allocated_bytes", &bytes);
    return bytes;
}

int main(int argc, char **argv)
{
    size_t cell_count = argc > 1 && strcmp(argv[1], "--quick") == 0 ? 100000 : 2000000;
    gs_standard_country country = gs_standard_country_of(1);
    gs_random random = {2};
    for (size_t i = 0; i < EVENTS; i++)
        gs_standard_position(&country, &random, &lon_deg[i], &lat_deg[i]);

    gs_batch features = gs_features_new(gs_type_of(GS_INT64));
    gs_batch_add(&features, "azimuth", GS_FLOAT64);
    gs_geometries sites = {0};
    GEOSSTRtree *tree = GEOSSTRtree_create_r(gs_geos(), 10);
    while (features.rows < cell_count) {
        gs_position at;
        gs_standard_position(&country, &random, &at.lon_deg, &at.lat_deg);
        GEOSGeometry *site = GEOSGeom_createPointFromXY_r(gs_geos(), at.lon_deg, at.lat_deg);
        *gs_list_add(&sites) = site;
        GEOSSTRtree_insert_r(gs_geos(), tree, site, site);
        add_site(&features, site, (double)gs_random_below(&random, 360 / SECTORS_PER_SITE));
    }
    GEOSSTRtree_build_r(gs_geos(), tree);

    gs_cells *cells;
    double start = cpu_seconds();
    or_exit(gs_cells_build(&(gs_cell_options){0}, &features, 1, &cells, &err), &err);
    double build_s = cpu_seconds() - start, ours_ns = INFINITY, geos_ns = INFINITY;
    size_t served;
    for (int round = 0; round < ROUNDS; round++) {
        ours_ns = fmin(ours_ns, serve_ns(cells, &served));
        geos_ns = fmin(geos_ns, geos_nearest_ns(tree));
    }
    size_t in_use = allocated_bytes();
    gs_cells_release(cells);
    size_t index_bytes = in_use - allocated_bytes();
    report("Cell assignment against a GEOS STRtree nearest query", geos_ns / ours_ns, "at_least", 5,
           "%.0f ns against %.0f ns, with %.0f%% of events served; %zu cells take %zu MB, and "
           "%.1f s to index",
           ours_ns, geos_ns, 100.0 * (double)served / EVENTS, cell_count, index_bytes >> 20U,
           build_s);

    GEOSSTRtree_destroy_r(gs_geos(), tree);
    gs_geos_free(gs_geos_collect(&sites, GEOS_MULTIPOINT));
    return 0;
}
