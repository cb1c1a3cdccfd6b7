/* Districts are the Voronoi cells of centres that are scattered like the events. Each edge is then
 * made jagged in a way that depends on the edge alone, so that neighbours agree on it. */
#include "cli/generate/standard_layers.h"

#include "core/timestamp.h"
#include "index/cell/key.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"

#include <math.h>

#define WEST_DEG 30.0
#define EAST_DEG 130.0
#define SOUTH_DEG 45.0
#define NORTH_DEG 70.0

enum {
    BORDER_VERTICES = 120
};

typedef struct {
    double x, y;
} point;

typedef GS_LIST(point) points;

/* An edge, and where a centre lies beside it in units of its length. The neighbour's centre is the
 * mirror image. */
typedef struct {
    point from, step;
    double along, beside;
} edge;

typedef struct {
    point *centres; /* the first are the regions' too */
    size_t region_count;
    gs_geometries *region_borders;
    GS_LIST(edge) edges;
    gs_digest_map edge_places;
} map;

gs_standard_country gs_standard_country_of(uint64_t seed)
{
    gs_standard_country country = {.seed = seed};
    gs_random random = {seed};
    for (size_t i = 0; i < GS_STANDARD_HOT_SPOTS; i++) {
        country.hot_spots[i].lon_deg = gs_random_between(&random, WEST_DEG + 1, EAST_DEG - 1);
        country.hot_spots[i].lat_deg = gs_random_between(&random, SOUTH_DEG + 1, NORTH_DEG - 1);
        country.hot_spots[i].spread_deg = 0.02 * pow(10, gs_random_between(&random, 0, 1));
    }
    return country;
}

bool gs_standard_country_holds(double lon_deg, double lat_deg)
{
    return lon_deg >= WEST_DEG && lon_deg <= EAST_DEG && lat_deg >= SOUTH_DEG &&
           lat_deg <= NORTH_DEG;
}

void gs_standard_position(const gs_standard_country *country, gs_random *random, double *lon_deg,
                          double *lat_deg)
{
    if (gs_random_below(random, 5) == 0) {
        *lon_deg = gs_random_between(random, WEST_DEG, EAST_DEG);
        *lat_deg = gs_random_between(random, SOUTH_DEG, NORTH_DEG);
        return;
    }
    const gs_hot_spot *spot = &country->hot_spots[gs_random_below(random, GS_STANDARD_HOT_SPOTS)];
    do {
        *lon_deg = spot->lon_deg + spot->spread_deg * gs_random_normal(random);
        *lat_deg = spot->lat_deg + spot->spread_deg * gs_random_normal(random);
    } while (!gs_standard_country_holds(*lon_deg, *lat_deg));
}

static size_t region_of(const map *m, point centre)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < m->region_count; i++) {
        double dx = m->centres[i].x - centre.x, dy = m->centres[i].y - centre.y;
        if (dx * dx + dy * dy < least) {
            least = dx * dx + dy * dy;
            nearest = i;
        }
    }
    return nearest;
}

static GEOSCoordSequence *sequence_of(const point *line, size_t count)
{
    return GEOSCoordSeq_copyFromBuffer_r(gs_geos(), &line->x, (unsigned)count, false, false);
}

static edge edge_of(point from, point to, point centre)
{
    point step = {to.x - from.x, to.y - from.y}, offset = {centre.x - from.x, centre.y - from.y};
    double squared = step.x * step.x + step.y * step.y;
    return (edge){from, step, (offset.x * step.x + offset.y * step.y) / squared,
                  (offset.y * step.x - offset.x * step.y) / squared};
}

/* Rounding makes the mirror image inexact, so both neighbours draw an edge as the first saw it. */
static edge as_first_seen(map *m, edge e)
{
    point ends[] = {e.from, e.step};
    uint32_t *place =
        gs_digest_put(&m->edge_places, gs_digest_of((gs_bytes){(char *)ends, sizeof ends}));
    if (*place == GS_NO_VERSION) {
        *place = (uint32_t)m->edges.count;
        *gs_list_add(&m->edges) = e;
    }
    return m->edges.items[*place];
}

static point point_by(edge e, double along, double beside)
{
    return (point){e.from.x + along * e.step.x - beside * e.step.y,
                   e.from.y + along * e.step.y + beside * e.step.x};
}

/* Adds the vertices between the edge's ends. They stay within the triangles that it forms with the
 * two centres, where no other edge can come. */
static void add_jags(edge e, bool backwards, points *ring)
{
    double height = fabs(e.beside);
    double angle = atan2(e.along, height) + atan2(1 - e.along, height);
    size_t steps = (size_t)fmax(1, round(BORDER_VERTICES * angle / (2 * M_PI)));
    double slope = floor(58 * fmin(height / fmax(e.along, 1 - e.along), 0.5) + 0.5) / 64 - 1.0 / 64;

    gs_random random = {(uint64_t)llround(e.from.x * 1e7) << 32U ^
                        (uint64_t)llround((e.from.y + e.step.y / 2) * 2e7)};
    size_t first = ring->count;
    for (size_t i = 1; i < steps; i++)
        *gs_list_add(ring) = e.from;
    double drift = 0;
    for (size_t i = 1; i < steps; i++) {
        double along = ((double)i + gs_random_between(&random, -0.4, 0.4)) / (double)steps;
        double room = fmax(slope, 0) * fmin(along, 1 - along);
        drift = 0.8 * drift + gs_random_between(&random, -1.2, 1.2) / (double)steps;
        drift = fmax(-room, fmin(drift, room));
        ring->items[first + (backwards ? steps - 1 - i : i - 1)] = point_by(e, along, drift);
    }
}

static bool is_frontier(point a, point b)
{
    return (a.x == b.x && (a.x == WEST_DEG || a.x == EAST_DEG)) ||
           (a.y == b.y && (a.y == SOUTH_DEG || a.y == NORTH_DEG));
}

/* Extends `ring` to the next corner. */
static void add_border(map *m, point centre, size_t region, point to, points *ring)
{
    size_t start = ring->count - 1;
    point from = ring->items[start];
    bool backwards = to.x < from.x || (to.x == from.x && to.y < from.y);
    edge e = backwards ? edge_of(to, from, centre) : edge_of(from, to, centre);
    if (!is_frontier(from, to))
        add_jags(as_first_seen(m, e), backwards, ring);
    *gs_list_add(ring) = to;
    if (is_frontier(from, to) || region_of(m, point_by(e, e.along, -e.beside)) != region)
        *gs_list_add(&m->region_borders[region]) = GEOSGeom_createLineString_r(
            gs_geos(), sequence_of(ring->items + start, ring->count - start));
}

static GEOSGeometry *draw_district(map *m, const GEOSGeometry *cell, point centre, size_t region)
{
    GEOSContextHandle_t geos = gs_geos();
    GEOSGeometry *clipped = GEOSClipByRect_r(geos, cell, WEST_DEG, SOUTH_DEG, EAST_DEG, NORTH_DEG);
    const GEOSCoordSequence *corners =
        GEOSGeom_getCoordSeq_r(geos, GEOSGetExteriorRing_r(geos, clipped));
    unsigned count = 0;
    GEOSCoordSeq_getSize_r(geos, corners, &count);
    points ring = {0};
    for (unsigned i = 0; i < count; i++) {
        point corner;
        GEOSCoordSeq_getXY_r(geos, corners, i, &corner.x, &corner.y);
        /* Neighbours may have been clipped with different rounding errors. */
        corner = (point){round(corner.x * 1e7) / 1e7, round(corner.y * 1e7) / 1e7};
        if (i == 0)
            *gs_list_add(&ring) = corner;
        else if (corner.x != ring.items[ring.count - 1].x ||
                 corner.y != ring.items[ring.count - 1].y)
            add_border(m, centre, region, corner, &ring);
    }
    GEOSGeometry *shell = GEOSGeom_createLinearRing_r(geos, sequence_of(ring.items, ring.count));
    free(ring.items);
    gs_geos_free(clipped);
    return GEOSGeom_createPolygon_r(geos, shell, NULL, 0);
}

static GEOSGeometry *voronoi_cells(const point *centres, size_t count)
{
    GEOSContextHandle_t geos = gs_geos();
    gs_geometries list = {0};
    for (size_t i = 0; i < count; i++)
        *gs_list_add(&list) = GEOSGeom_createPointFromXY_r(geos, centres[i].x, centres[i].y);
    GEOSGeometry *sites = gs_geos_collect(&list, GEOS_MULTIPOINT);
    GEOSGeometry *frame =
        GEOSGeom_createRectangle_r(geos, WEST_DEG, SOUTH_DEG, EAST_DEG, NORTH_DEG);
    GEOSGeometry *cells = GEOSVoronoiDiagram_r(geos, sites, frame, 0, GEOS_VORONOI_PRESERVE_ORDER);
    gs_geos_free(frame);
    gs_geos_free(sites);
    return cells;
}

static gs_batch new_layer(void)
{
    gs_batch layer = gs_features_new(gs_type_of(GS_INT32));
    gs_batch_add(&layer, "code", GS_INT32);
    gs_batch_add(&layer, "name", GS_STRING);
    return layer;
}

/* Takes `shape`. */
static void add_feature(gs_batch *layer, const char *noun, GEOSGeometry *shape)
{
    gs_column *columns = layer->columns.items, *name = gs_batch_find(layer, "name");
    int32_t code = (int32_t)++layer->rows;
    gs_column_add_int32(&columns[GS_ID_COLUMN], code);
    gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], GS_START_OF_TIME);
    gs_geos_write(shape, &columns[GS_SHAPE_COLUMN].values);
    gs_column_end_row(&columns[GS_SHAPE_COLUMN]);
    gs_column_add_int32(gs_batch_find(layer, "code"), code);
    gs_buffer_printf(&name->values, "%s %d", noun, code);
    gs_column_end_row(name);
    gs_geos_free(shape);
}

static void draw_layers(map *m, const GEOSGeometry *cells, size_t district_count,
                        gs_batch *districts, gs_batch *regions)
{
    *districts = new_layer();
    gs_column *parent = gs_batch_add(districts, "region", GS_INT32);
    for (size_t i = 0; i < district_count; i++) {
        size_t region = region_of(m, m->centres[i]);
        const GEOSGeometry *cell = GEOSGetGeometryN_r(gs_geos(), cells, (int)i);
        add_feature(districts, "District", draw_district(m, cell, m->centres[i], region));
        gs_column_add_int32(parent, (int32_t)region + 1);
    }
    *regions = new_layer();
    for (size_t i = 0; i < m->region_count; i++) {
        GEOSGeometry *borders = gs_geos_collect(&m->region_borders[i], GEOS_MULTILINESTRING);
        add_feature(regions, "Region", GEOSBuildArea_r(gs_geos(), borders));
        gs_geos_free(borders);
    }
}

gs_status gs_standard_layers(const gs_standard_country *country, size_t district_count,
                             gs_batch *districts, gs_batch *regions, gs_error *err)
{
    *districts = *regions = (gs_batch){0};
    if (district_count < 2 || district_count > GS_STANDARD_MAX_DISTRICTS)
        return gs_fail(err, GS_BAD_USAGE, "the number of districts must be from 2 to %d",
                       GS_STANDARD_MAX_DISTRICTS);
    gs_geometries region_borders[GS_STANDARD_REGIONS] = {0};
    map m = {.centres = gs_alloc(district_count, sizeof(point)),
             .region_count = GS_MIN(district_count, GS_STANDARD_REGIONS),
             .region_borders = region_borders,
             .edge_places = gs_digest_map_new(3 * district_count)};
    gs_random random = {~country->seed};
    for (size_t i = 0; i < district_count; i++)
        gs_standard_position(country, &random, &m.centres[i].x, &m.centres[i].y);

    gs_status status = GS_OK;
    GEOSGeometry *cells = voronoi_cells(m.centres, district_count);
    if (cells)
        draw_layers(&m, cells, district_count, districts, regions);
    else
        status = gs_fail(err, GS_FAILED, "cannot draw the districts (%s); try another seed",
                         gs_geos_error());
    gs_geos_free(cells);
    gs_digest_map_free(&m.edge_places);
    free(m.edges.items);
    free(m.centres);
    return status;
}
