/* The straight line between two places brackets their distance on the ellipsoid within about a
 * centimetre at radio ranges, and gives the bearing as closely. It decides nearly every comparison;
 * the geodesic, at twenty times the cost, decides those that are too close to call. */
#include "index/cell/segment.h"

#include <geodesic.h>

/* More than rounding to the tree's units can move a site. */
#define ROUNDING_M 0.005
/* The ellipsoid curves nowhere more tightly than this. */
#define LEAST_RADIUS_M 6.3e6
/* More than a geodesic's bearing differs from the straight line's at GS_CELL_MAX_DISTANCE_M. */
#define BEARING_ERROR_RAD 2e-5

typedef struct {
    const gs_cell_tier *tier;
    const gs_sector *sector;
    double least_m, most_m;
} candidate;

typedef struct {
    struct geod_geodesic ellipsoid;
    gs_key_encoder encoders[2];

    gs_position point;
    double at[3];
    int64_t time_us;
    const gs_cell_tier *tier;
    const gs_split *splits;

    candidate best; /* at first no sector, at the greatest distance allowed */
    double reach2;  /* nothing farther than this, squared and in the tree's units, can beat it */
} search;

static gs_position site_of(const candidate *cell)
{
    return gs_cell_site_at(&cell->tier->segment->table, cell->sector->row);
}

static double geodesic_m(const search *state, const candidate *cell, double *bearing_deg)
{
    double distance_m;
    gs_position site = site_of(cell);
    geod_inverse(&state->ellipsoid, site.lat_deg, site.lon_deg, state->point.lat_deg,
                 state->point.lon_deg, &distance_m, bearing_deg, NULL);
    return distance_m;
}

static bool is_valid(const search *state, uint32_t row)
{
    const gs_cell_segment *segment = state->tier->segment;
    return !gs_cell_has_moved(state->tier, row) &&
           (segment->timeless || (gs_cell_from_us(segment, row) <= state->time_us &&
                                  state->time_us < segment->until_us[row]));
}

static bool faces(const search *state, const candidate *cell)
{
    const gs_sector *sector = cell->sector;
    if (sector->width_deg >= 360)
        return true;
    /* (x, y, z) is the vertical at the site. */
    double x = sector->at[0], y = sector->at[1], z = sector->at[2] / (1 - GS_WGS84_ECCENTRICITY2);
    double dx = state->at[0] - x, dy = state->at[1] - y, dz = state->at[2] - sector->at[2];
    double from_axis2 = x * x + y * y;
    double east = x * dy - y * dx;
    double north = (from_axis2 * dz - z * (x * dx + y * dy)) / sqrt(from_axis2 + z * z);
    double off_rad =
        fabs(atan2f((float)east, (float)north) - sector->azimuth_deg * GS_RADIANS_PER_DEG);
    off_rad = GS_MIN(off_rad, fabs(off_rad - 2 * M_PI));
    double beyond_rad = off_rad - sector->width_deg * (M_PI / 360);
    double doubt_rad = BEARING_ERROR_RAD + 2 * ROUNDING_M / GS_MAX(cell->least_m, 0) +
                       2 * ROUNDING_M * GS_UNITS_PER_METRE / sqrt(from_axis2);
    if (fabs(beyond_rad) > doubt_rad && doubt_rad < 1)
        return beyond_rad < 0;

    double bearing_deg;
    return geodesic_m(state, cell, &bearing_deg) == 0 ||
           fabs(remainder(bearing_deg - sector->azimuth_deg, 360)) <= sector->width_deg / 2;
}

static gs_bytes key_of(gs_key_encoder *encoder, const candidate *cell)
{
    return gs_key_encode(encoder, &cell->tier->segment->table.columns.items[GS_CELL_KEY],
                         cell->sector->row);
}

static bool beats_best(search *state, const candidate *cell)
{
    const candidate *best = &state->best;
    if (cell->most_m < best->least_m)
        return true;
    if (!best->sector)
        return geodesic_m(state, cell, NULL) <= best->most_m;
    gs_position site = site_of(cell), best_site = site_of(best);
    if (site.lon_deg != best_site.lon_deg || site.lat_deg != best_site.lat_deg) {
        double distance_m = geodesic_m(state, cell, NULL), best_m = geodesic_m(state, best, NULL);
        if (distance_m != best_m)
            return distance_m < best_m;
    }
    return gs_bytes_compare(key_of(&state->encoders[0], cell), key_of(&state->encoders[1], best)) <
           0;
}

static void set_best(search *state, candidate best)
{
    double reach = (best.most_m + ROUNDING_M) * GS_UNITS_PER_METRE;
    state->best = best;
    state->reach2 = reach * reach;
}

static void consider(search *state, const gs_sector *sector, double chord2)
{
    double chord_m = sqrt(chord2) / GS_UNITS_PER_METRE;
    double bulge_m = chord_m * chord_m * chord_m * (1 / (24 * LEAST_RADIUS_M * LEAST_RADIUS_M));
    candidate cell = {state->tier, sector, chord_m - ROUNDING_M, chord_m + bulge_m + ROUNDING_M};
    if (faces(state, &cell) && is_valid(state, sector->row) && beats_best(state, &cell))
        set_best(state, cell);
}

/* Nearest first, so that most are out of reach before their turn comes. */
static void scan_leaf(search *state, const gs_sector *sectors, size_t count)
{
    double chords2[GS_LEAF_SECTORS];
    for (size_t i = 0; i < count; i++) {
        double dx = state->at[0] - sectors[i].at[0], dy = state->at[1] - sectors[i].at[1];
        double dz = state->at[2] - sectors[i].at[2];
        chords2[i] = dx * dx + dy * dy + dz * dz;
    }
    for (;;) {
        size_t nearest = 0;
        double nearest2 = INFINITY;
        for (size_t i = 0; i < count; i++) {
            nearest = chords2[i] < nearest2 ? i : nearest;
            nearest2 = GS_MIN(chords2[i], nearest2);
        }
        if (nearest2 > state->reach2)
            return;
        consider(state, &sectors[nearest], nearest2);
        chords2[nearest] = INFINITY;
    }
}

/* `gaps2` holds the squared distance from the point to this run's box, along each axis. */
static void descend(search *state, size_t node, const gs_sector *sectors, size_t count,
                    double gaps2[3])
{
    if (count <= GS_LEAF_SECTORS) {
        scan_leaf(state, sectors, count);
        return;
    }
    gs_split split = state->splits[node];
    double gap = state->at[split.axis] - split.at, outer_gap2 = gaps2[split.axis];
    size_t near = gap >= 0, far = !near, half = count / 2, counts[2] = {half, count - half};
    descend(state, 2 * node + 1 + near, sectors + near * half, counts[near], gaps2);
    gaps2[split.axis] = gap * gap;
    if (gaps2[0] + gaps2[1] + gaps2[2] <= state->reach2)
        descend(state, 2 * node + 1 + far, sectors + far * half, counts[far], gaps2);
    gaps2[split.axis] = outer_gap2;
}

static void search_tier(search *state, const gs_cell_tier *tier, gs_digest group)
{
    uint32_t index = gs_digest_get(&tier->segment->groups, group);
    if (index == GS_NO_VERSION)
        return;
    const gs_site_tree *tree = &tier->segment->trees.items[index];
    state->tier = tier;
    state->splits = tree->splits;
    descend(state, 0, tree->sectors.items, tree->sectors.count, (double[3]){0});
}

void gs_cell_nearest(const gs_cell_tier *tiers, size_t tier_count, double max_distance_m,
                     const gs_points *points, const gs_digest *groups, uint32_t *versions)
{
    search state = {0};
    geod_init(&state.ellipsoid, GS_WGS84_RADIUS_M, GS_WGS84_FLATTENING);
    for (size_t i = 0; i < points->rows; i++) {
        state.point = (gs_position){points->lon_deg[i], points->lat_deg[i]};
        if (versions[i] != GS_NO_VERSION || isnan(state.point.lon_deg + state.point.lat_deg))
            continue;
        gs_earth_centred(state.point, state.at);
        state.time_us = points->time_us[i];
        set_best(&state, (candidate){.least_m = max_distance_m, .most_m = max_distance_m});
        for (size_t t = 0; t < tier_count; t++)
            search_tier(&state, &tiers[t], groups[i]);
        if (state.best.sector)
            versions[i] = state.best.tier->first_version + state.best.sector->row;
    }
    gs_key_encoder_free(&state.encoders[0]);
    gs_key_encoder_free(&state.encoders[1]);
}
