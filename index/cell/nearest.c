/* The straight line between two places brackets their distance on the ellipsoid within about a
 * centimetre at radio ranges, and gives the bearing as closely. It decides nearly every comparison;
 * the geodesic, at twenty times the cost, decides those that are too close to call. */
#include "core/vectors.h"
#include "index/cell/segment.h"

#include <geodesic.h>

/* More than rounding to the tree's units can move a site. */
#define ROUNDING_M 0.005
/* More than single precision can add to a distance: 0.87 m in the coordinates, and 0.2 m in the
 * arithmetic at GS_CELL_MAX_DISTANCE_M. */
#define FLOAT_ERROR_M 1.5
/* The ellipsoid curves nowhere more tightly than this. */
#define LEAST_RADIUS_M 6.3e6
/* More than a geodesic's bearing differs from the straight line's at GS_CELL_MAX_DISTANCE_M. */
#define BEARING_ERROR_RAD 2e-5

typedef struct {
    const gs_cell_tier *tier; /* NULL if there is no sector */
    gs_sector sector;
    double least_m, most_m;
} candidate;

typedef struct {
    const gs_cell_tier *tier;
    uint32_t row;
    gs_key_encoder encoder;
    gs_bytes bytes;
} encoded_key;

/* The bearing of the point from a site, and how far that may be out. */
typedef struct {
    int32_t site[3]; /* zeros, the Earth's centre, for none */
    double rad, doubt_rad;
} bearing;

typedef struct {
    struct geod_geodesic ellipsoid;
    encoded_key keys[2];
    bool best_key; /* which of them was last the best cell's */

    gs_position point;
    double at[3];
    const float *rough_at;
    int64_t time_us;
    bearing last_bearing; /* a site's sectors come one after another */
    const gs_cell_tier *tier;
    const gs_site_tree *tree;

    candidate *best; /* at first no sector, at the greatest distance allowed */
    double reach2;   /* nothing farther than this, squared and in the tree's units, can beat it */
    uint32_t last_rank; /* nor can a lane of a greater rank */
} search;

static gs_position site_of(const candidate *cell)
{
    return gs_cell_site_at(&cell->tier->segment->table, cell->sector.row);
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

static bearing bearing_from(const search *state, const candidate *cell)
{
    const int32_t *site = cell->sector.at;
    /* (x, y, z) is the vertical at the site. */
    double x = site[0], y = site[1], z = site[2] / (1 - GS_WGS84_ECCENTRICITY2);
    double dx = state->at[0] - x, dy = state->at[1] - y, dz = state->at[2] - site[2];
    double from_axis2 = x * x + y * y;
    double east = x * dy - y * dx;
    double north = (from_axis2 * dz - z * (x * dx + y * dy)) / sqrt(from_axis2 + z * z);
    return (bearing){{site[0], site[1], site[2]},
                     atan2f((float)east, (float)north),
                     BEARING_ERROR_RAD + 2 * ROUNDING_M / GS_MAX(cell->least_m, 0) +
                         2 * ROUNDING_M * GS_UNITS_PER_METRE / sqrt(from_axis2)};
}

static inline bool faces(search *state, const candidate *cell)
{
    const gs_sector *sector = &cell->sector;
    if (sector->width_deg >= 360)
        return true;
    bearing *seen = &state->last_bearing;
    if (seen->site[0] != sector->at[0] || seen->site[1] != sector->at[1] ||
        seen->site[2] != sector->at[2])
        *seen = bearing_from(state, cell);
    double off_rad = fabs(seen->rad - sector->azimuth_deg * GS_RADIANS_PER_DEG);
    off_rad = GS_MIN(off_rad, fabs(off_rad - 2 * M_PI));
    double beyond_rad = off_rad - sector->width_deg * (M_PI / 360);
    if (fabs(beyond_rad) > seen->doubt_rad && seen->doubt_rad < 1)
        return beyond_rad < 0;

    double bearing_deg;
    return geodesic_m(state, cell, &bearing_deg) == 0 ||
           fabs(remainder(bearing_deg - sector->azimuth_deg, 360)) <= sector->width_deg / 2;
}

/* The cells of one site tie, so a best cell's key is often wanted several times. */
static gs_bytes key_of(encoded_key *key, const candidate *cell)
{
    if (key->tier != cell->tier || key->row != cell->sector.row) {
        key->tier = cell->tier;
        key->row = cell->sector.row;
        key->bytes = gs_key_encode(
            &key->encoder, &cell->tier->segment->table.columns.items[GS_CELL_KEY], key->row);
    }
    return key->bytes;
}

static bool has_lower_key(search *state, const candidate *cell)
{
    encoded_key *of_best = &state->keys[state->best_key], *of_cell = &state->keys[!state->best_key];
    bool is_lower = gs_bytes_compare(key_of(of_cell, cell), key_of(of_best, state->best)) < 0;
    state->best_key ^= is_lower;
    return is_lower;
}

static bool beats_best(search *state, const candidate *cell)
{
    const candidate *best = state->best;
    if (cell->most_m < best->least_m)
        return true;
    if (!best->tier)
        return geodesic_m(state, cell, NULL) <= best->most_m;
    gs_position site = site_of(cell), best_site = site_of(best);
    if (site.lon_deg != best_site.lon_deg || site.lat_deg != best_site.lat_deg) {
        double distance_m = geodesic_m(state, cell, NULL), best_m = geodesic_m(state, best, NULL);
        if (distance_m != best_m)
            return distance_m < best_m;
    }
    return has_lower_key(state, cell);
}

/* ---- One point ---- */

/* A lane's rank is its squared distance as a float's bits, which sort as the float does, with the
 * lane's number in the lowest three. So one minimum of integers finds the nearest lane. */
GS_INLINED uint32_t rank_of(float distance2, uint32_t lane)
{
    uint32_t bits;
    memcpy(&bits, &distance2, sizeof bits);
    return bits - bits % GS_TREE_LANES + lane;
}

GS_INLINED void set_reach(search *state)
{
    double reach = (state->best->most_m + ROUNDING_M) * GS_UNITS_PER_METRE;
    double rough_reach = reach + FLOAT_ERROR_M * GS_UNITS_PER_METRE;
    state->reach2 = reach * reach;
    state->last_rank = rank_of((float)(rough_reach * rough_reach), GS_TREE_LANES - 1);
}

GS_INLINED void consider(search *state, gs_sector sector)
{
    double dx = state->at[0] - sector.at[0], dy = state->at[1] - sector.at[1];
    double dz = state->at[2] - sector.at[2], chord2 = dx * dx + dy * dy + dz * dz;
    if (chord2 > state->reach2)
        return;
    double chord_m = sqrt(chord2) / GS_UNITS_PER_METRE;
    double bulge_m = chord_m * chord_m * chord_m * (1 / (24 * LEAST_RADIUS_M * LEAST_RADIUS_M));
    candidate cell = {state->tier, sector, chord_m - ROUNDING_M, chord_m + bulge_m + ROUNDING_M};
    if (faces(state, &cell) && is_valid(state, sector.row) && beats_best(state, &cell)) {
        *state->best = cell;
        set_reach(state);
    }
}

GS_INLINED float square(float value)
{
    return value * value;
}

GS_INLINED void rank_sites(const gs_site_leaf *restrict leaf, const float *restrict at,
                           uint32_t *restrict ranks)
{
    for (uint32_t i = 0; i < GS_TREE_LANES; i++)
        ranks[i] =
            rank_of(square((float)leaf->at[0][i] - at[0]) + square((float)leaf->at[1][i] - at[1]) +
                        square((float)leaf->at[2][i] - at[2]),
                    i);
}

GS_INLINED float gap2(const gs_site_node *node, const float *at, int axis, uint32_t lane)
{
    float nearest = GS_MAX(node->low[axis][lane], at[axis]);
    return square(GS_MIN(node->high[axis][lane], nearest) - at[axis]);
}

GS_INLINED void rank_boxes(const gs_site_node *restrict node, const float *restrict at,
                           uint32_t *restrict ranks)
{
    for (uint32_t i = 0; i < GS_TREE_LANES; i++)
        ranks[i] = rank_of(gap2(node, at, 0, i) + gap2(node, at, 1, i) + gap2(node, at, 2, i), i);
}

/* The least rank from `least` on. Those below it wrap around to the top. */
GS_INLINED uint64_t next_rank(const uint32_t ranks[GS_TREE_LANES], uint32_t least)
{
    uint32_t above = UINT32_MAX;
    for (size_t i = 0; i < GS_TREE_LANES; i++)
        above = GS_MIN(above, ranks[i] - least);
    return (uint64_t)least + above;
}

GS_INLINED void rank_lanes(const gs_site_tree *tree, size_t level, size_t number, const float at[3],
                           uint32_t ranks[GS_TREE_LANES])
{
    if (level > 0)
        rank_boxes(&tree->nodes[level][number], at, ranks);
    else
        rank_sites(&tree->leaves[number], at, ranks);
}

/* Searches a node's lanes from the rank `least` on, nearest first, so that most are out of reach
 * before their turn comes. */
GS_VECTORISED static void visit(search *state, size_t level, size_t number, uint32_t least)
{
    uint32_t ranks[GS_TREE_LANES];
    rank_lanes(state->tree, level, number, state->rough_at, ranks);
    for (uint64_t rank = next_rank(ranks, least), next; rank <= state->last_rank; rank = next) {
        next = next_rank(ranks, (uint32_t)rank + 1);
        size_t lane = rank % GS_TREE_LANES;
        if (level > 0)
            visit(state, level - 1, number * GS_TREE_LANES + lane, 0);
        else
            consider(state, gs_site_leaf_sector(&state->tree->leaves[number], lane));
    }
}

/* ---- A block of points ---- */

/* One point's way down a tree by the nearest lane of each node, which mostly ends at its answer. */
typedef struct {
    const gs_site_tree *tree; /* NULL if there is nothing to search */
    float at[3];
    uint32_t place;                      /* of the lane last taken, among those of its level */
    uint32_t runners_up[GS_TREE_LEVELS]; /* the rank of the second nearest lane on each level */
} descent;

/* Each step waits for the one before, so all points take a step in turn and their waits overlap. */
GS_VECTORISED static void descend_together(descent *descents, size_t count, size_t level)
{
    descent *ways[GS_DIRECTION_BLOCK];
    uint32_t ranks[GS_DIRECTION_BLOCK][GS_TREE_LANES], nearest[GS_DIRECTION_BLOCK];
    size_t moving = 0;
    for (descent *way = descents; way < descents + count; way++) {
        if (way->tree && level <= way->tree->root_level) {
            rank_lanes(way->tree, level, way->place, way->at, ranks[moving]);
            ways[moving++] = way;
        }
    }
    for (size_t i = 0; i < moving; i++)
        nearest[i] = (uint32_t)next_rank(ranks[i], 0);
    for (size_t i = 0; i < moving; i++) {
        ways[i]->runners_up[level] = (uint32_t)next_rank(ranks[i], nearest[i] + 1);
        ways[i]->place = ways[i]->place * GS_TREE_LANES + nearest[i] % GS_TREE_LANES;
    }
}

/* Considers the sector that the descent found, and then whatever it passed that is still in reach.
 */
static void climb_back(search *state, const descent *way)
{
    size_t number = way->place / GS_TREE_LANES;
    state->tree = way->tree;
    consider(state, gs_site_leaf_sector(&way->tree->leaves[number], way->place % GS_TREE_LANES));
    for (size_t level = 0; level <= way->tree->root_level; level++, number /= GS_TREE_LANES)
        if (way->runners_up[level] <= state->last_rank)
            visit(state, level, number, way->runners_up[level]);
}

static const gs_site_tree *tree_of(const gs_cell_tier *tier, gs_digest group)
{
    uint32_t index = gs_digest_get(&tier->segment->groups, group);
    return index == GS_NO_VERSION ? NULL : &tier->segment->trees.items[index];
}

typedef struct {
    gs_points points;
    const gs_digest *groups;
    uint32_t *versions;
    gs_directions at;
    candidate best[GS_DIRECTION_BLOCK];
    descent descents[GS_DIRECTION_BLOCK];
} block;

/* Returns the highest level of any point's root. */
static size_t start_descents(block *b, const gs_cell_tier *tier)
{
    size_t top_level = 0;
    const gs_site_tree *tree = NULL;
    for (size_t i = 0; i < b->points.rows; i++) {
        if (i == 0 || !gs_digest_equal(b->groups[i], b->groups[i - 1]))
            tree = tree_of(tier, b->groups[i]);
        descent *way = &b->descents[i];
        way->tree = b->versions[i] == GS_NO_VERSION && !isnan(b->at.x[i]) ? tree : NULL;
        way->at[0] = (float)b->at.x[i];
        way->at[1] = (float)b->at.y[i];
        way->at[2] = (float)b->at.z[i];
        way->place = 0;
        top_level = GS_MAX(top_level, tree ? tree->root_level : 0);
    }
    return top_level;
}

static void search_tier(search *state, block *b)
{
    for (size_t level = start_descents(b, state->tier) + 1; level-- > 0;)
        descend_together(b->descents, b->points.rows, level);
    for (size_t i = 0; i < b->points.rows; i++) {
        if (!b->descents[i].tree)
            continue;
        state->point = (gs_position){b->points.lon_deg[i], b->points.lat_deg[i]};
        state->time_us = b->points.time_us[i];
        state->at[0] = b->at.x[i];
        state->at[1] = b->at.y[i];
        state->at[2] = b->at.z[i];
        state->rough_at = b->descents[i].at;
        state->last_bearing = (bearing){0};
        state->best = &b->best[i];
        set_reach(state);
        climb_back(state, &b->descents[i]);
    }
}

void gs_cell_nearest(const gs_cell_tier *tiers, size_t tier_count, double max_distance_m,
                     const gs_points *points, const gs_digest *groups, uint32_t *versions)
{
    search state = {0};
    geod_init(&state.ellipsoid, GS_WGS84_RADIUS_M, GS_WGS84_FLATTENING);
    block b;
    for (size_t first = 0; first < points->rows; first += GS_DIRECTION_BLOCK) {
        size_t count = GS_MIN(points->rows - first, GS_DIRECTION_BLOCK);
        b.points = (gs_points){count, points->lon_deg + first, points->lat_deg + first,
                               points->time_us + first};
        b.groups = groups + first;
        b.versions = versions + first;
        gs_earth_centred(b.points.lon_deg, b.points.lat_deg, count, &b.at);
        for (size_t i = 0; i < count; i++)
            b.best[i] = (candidate){.least_m = max_distance_m, .most_m = max_distance_m};
        for (state.tier = tiers; state.tier < tiers + tier_count; state.tier++)
            search_tier(&state, &b);
        for (size_t i = 0; i < count; i++)
            if (b.best[i].tier)
                versions[first + i] = b.best[i].tier->first_version + b.best[i].sector.row;
    }
    gs_key_encoder_free(&state.keys[0].encoder);
    gs_key_encoder_free(&state.keys[1].encoder);
}
