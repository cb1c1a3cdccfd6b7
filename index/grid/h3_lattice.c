#include "index/grid/h3_lattice.h"

#include "core/memory.h"
#include "index/geometry/directions.h"
#include "index/geometry/wgs84.h"
#include "index/grid_plugin.h"

#include <h3/h3api.h>

/* A point within this fraction of a base cell's width of an edge, which is 7 cm, goes to the
 * library. Our own error is under 1e-12. The library's is greatest beside a face's centre, where it
 * takes an arc cosine of nearly 1: up to 7e-9 at the edge of the finest cell that lies there. */
#define MARGIN 3e-8

enum {
    VERTICES = 12,
    FACES = 20,
    TURNS = 6,
    DIGIT_BITS = 3,
    FINEST_RESOLUTION = 15,

    /* Two resolutions down, the lattice is the same but APERTURE times finer. */
    APERTURE = 7,
    MOST_STEPS = 7,
    /* The resolution of the cells whose ids come from the library. */
    COARSE_RESOLUTION = 2,
    /* In base cells. A face's vertices are 2 from its centre, so no coordinate is negative. */
    CENTRE = 3,
    COARSE_SIDE = 2 * CENTRE * APERTURE,

    HINT_DEG = 2,
};

/* A point of the lattice, along two axes that are 120 degrees apart, counter-clockwise. As a
 * complex number it is i + jw, where w is a cube root of 1. */
typedef struct {
    int32_t i, j;
} node;

/* Two resolutions' digits, which are the same for all nodes with the same remainders. */
typedef struct {
    uint8_t digits[TURNS]; /* once turned by each multiple of 60 degrees */
    uint8_t carry_i, carry_j;
} digit_pair;

typedef struct {
    gs_vector sides[3]; /* the normal of the side opposite each vertex, pointing inwards */
} face;

/* How the library numbers the descendants of a coarse cell, as one face sees them. */
typedef struct {
    uint64_t prefix; /* an id without the digits below the coarse cell's; 0 until it is known */
    unsigned turns;
} numbering;

struct gs_h3_lattice {
    int resolution;
    int steps;       /* pairs of resolutions below the coarse one, the last perhaps half used */
    double scale[2]; /* from base cells to this resolution's, as i + jw */
    double margin;   /* in this resolution's cells */
    face faces[FACES];
    digit_pair pairs[APERTURE * APERTURE];                 /* by the remainders of i and then j */
    uint8_t hints[180 / HINT_DEG + 1][360 / HINT_DEG + 1]; /* the face last found there */
    numbering numberings[FACES][COARSE_SIDE][COARSE_SIDE];
};

/* ---- The lattice ---- */

/* The children of a cell lie at these offsets from its centre, by their digits. */
static const node offsets[] = {{0, 0}, {-1, -1}, {0, 1}, {-1, 0}, {1, 0}, {0, -1}, {1, 1}};
/* Multiplying by these gives a cell's centre child: at an odd resolution, and at an even one. */
static const node to_odd = {2, -1}, to_even = {3, 1};

static node times(node a, node b)
{
    return (node){a.i * b.i - a.j * b.j, a.i * b.j + a.j * b.i - a.j * b.j};
}

static uint8_t turned_digit(size_t digit, size_t turns)
{
    node offset = offsets[digit];
    while (turns-- > 0)
        offset = times(offset, (node){1, 1});
    uint8_t turned = 0;
    while (offsets[turned].i != offset.i || offsets[turned].j != offset.j)
        turned++;
    return turned;
}

static void list_digit_pairs(gs_h3_lattice *lattice)
{
    for (size_t odd = 0; odd < APERTURE; odd++) {
        for (size_t even = 0; even < APERTURE; even++) {
            node child = times(offsets[odd], to_even);
            node at = {child.i + offsets[even].i, child.j + offsets[even].j};
            digit_pair *pair = &lattice->pairs[(at.i + APERTURE) % APERTURE * APERTURE +
                                               (at.j + APERTURE) % APERTURE];
            pair->carry_i = at.i < 0;
            pair->carry_j = at.j < 0;
            for (size_t turns = 0; turns < TURNS; turns++)
                pair->digits[turns] =
                    (uint8_t)(turned_digit(odd, turns) << DIGIT_BITS | turned_digit(even, turns));
        }
    }
}

/* ---- The faces ---- */

static double dot(gs_vector a, gs_vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static gs_vector cross(gs_vector a, gs_vector b)
{
    return (gs_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* The vertices are the centres of the pentagons, and those of a face are 63 degrees apart. It does
 * not matter which comes first, as the lattice is the same when turned by 120 degrees. */
static void find_faces(face *faces)
{
    H3Index pentagons[VERTICES];
    gs_vector v[VERTICES];
    getPentagons(0, pentagons);
    for (size_t i = 0; i < VERTICES; i++) {
        LatLng at;
        cellToLatLng(pentagons[i], &at);
        v[i] = (gs_vector){cos(at.lat) * cos(at.lng), cos(at.lat) * sin(at.lng), sin(at.lat)};
    }
    for (size_t a = 0; a < VERTICES; a++)
        for (size_t b = a + 1; b < VERTICES; b++)
            for (size_t c = a + 1; c < VERTICES; c++)
                if (b != c && dot(v[a], v[b]) > 0 && dot(v[b], v[c]) > 0 && dot(v[c], v[a]) > 0 &&
                    dot(v[a], cross(v[b], v[c])) > 0)
                    *faces++ = (face){{cross(v[b], v[c]), cross(v[c], v[a]), cross(v[a], v[b])}};
}

/* Sets the point's barycentric weights. False unless it is clearly within the face. */
static inline bool weigh(const face *on, gs_vector point, double weights[3])
{
    weights[0] = dot(on->sides[0], point);
    weights[1] = dot(on->sides[1], point);
    weights[2] = dot(on->sides[2], point);
    return (weights[0] > MARGIN) & (weights[1] > MARGIN) & (weights[2] > MARGIN);
}

static bool search_faces(const face *faces, gs_vector point, uint8_t *found, double weights[3])
{
    for (size_t i = 0; i < FACES; i++) {
        *found = (uint8_t)i;
        if (weigh(&faces[i], point, weights))
            return true;
    }
    return false;
}

gs_h3_lattice *gs_h3_lattice_new(int resolution)
{
    gs_h3_lattice *lattice = gs_alloc(1, sizeof *lattice);
    node scale = {1, 0};
    for (int r = 1; r <= resolution; r++)
        scale = times(scale, r % 2 ? to_odd : to_even);
    lattice->resolution = resolution;
    lattice->steps = GS_MAX(resolution - COARSE_RESOLUTION + 1, 0) / 2;
    lattice->scale[0] = scale.i;
    lattice->scale[1] = scale.j;
    lattice->margin = MARGIN * pow(APERTURE, resolution / 2.0);
    find_faces(lattice->faces);
    list_digit_pairs(lattice);
    return lattice;
}

/* ---- From a point to its cell ---- */

/* A cell as one face sees it, or its centre child if its resolution is odd. */
typedef struct {
    node at;
    uint8_t face;
    bool is_sure;
} estimate;

static inline int32_t round_to_int(double value)
{
    const int32_t bias = 1 << 26; /* more than any coordinate, so that the cast rounds down */
    return (int32_t)(value + (bias + 0.5)) - bias;
}

/* Rounding each coordinate gives the nearest node or a neighbour of it. A node's hexagon is where
 * three strips cross, each reaching halfway to a pair of opposite neighbours. */
static inline estimate nearest_node(const gs_h3_lattice *lattice, const double weights[3])
{
    double per_weight = 2 / (weights[0] + weights[1] + weights[2]);
    double base_i = CENTRE + (weights[0] - weights[2]) * per_weight;
    double base_j = CENTRE + (weights[1] - weights[2]) * per_weight;
    double i = base_i * lattice->scale[0] - base_j * lattice->scale[1];
    double j = base_i * lattice->scale[1] + base_j * (lattice->scale[0] - lattice->scale[1]);

    node at = {round_to_int(i), round_to_int(j)};
    double off_i = i - at.i, off_j = j - at.j;
    double along_i = 2 * off_i - off_j, along_j = 2 * off_j - off_i;
    bool is_along_i = fabs(along_i) > fabs(along_j);
    at.i += is_along_i * ((along_i > 1) - (along_i < -1));
    at.j += !is_along_i * ((along_j > 1) - (along_j < -1));

    /* Whatever the rounding gave, this proves that the point is well inside that node's hexagon. */
    off_i = i - at.i;
    off_j = j - at.j;
    double limit = 1 - 2 * lattice->margin;
    bool is_sure = (fabs(2 * off_i - off_j) < limit) & (fabs(2 * off_j - off_i) < limit) &
                   (fabs(off_i + off_j) < limit);
    return (estimate){lattice->resolution % 2 ? times(at, to_even) : at, .is_sure = is_sure};
}

static inline estimate estimate_cell(gs_h3_lattice *lattice, gs_position position, gs_vector point)
{
    uint8_t *hint = &lattice->hints[(int)(position.lat_deg + 90) / HINT_DEG]
                                   [(int)(position.lon_deg + 180) / HINT_DEG];
    double weights[3];
    if (!weigh(&lattice->faces[*hint], point, weights) &&
        !search_faces(lattice->faces, point, hint, weights))
        return (estimate){0};
    estimate cell = nearest_node(lattice, weights);
    cell.face = *hint;
    return cell;
}

/* A cell's digits below the coarse resolution, the finest first, by their remainders. */
typedef struct {
    uint8_t remainders[MOST_STEPS];
    numbering *ancestor;
} lineage;

/* Moves each cell up to its coarse ancestor. */
static void trace(gs_h3_lattice *lattice, estimate *cells, size_t count, lineage *lines)
{
    for (int step = 0; step < lattice->steps; step++) {
        for (size_t k = 0; k < count; k++) {
            uint32_t i = (uint32_t)cells[k].at.i, j = (uint32_t)cells[k].at.j;
            uint32_t remainders = i % APERTURE * APERTURE + j % APERTURE;
            const digit_pair *pair = &lattice->pairs[remainders];
            cells[k].at = (node){(int32_t)(i / APERTURE) + pair->carry_i,
                                 (int32_t)(j / APERTURE) + pair->carry_j};
            lines[k].remainders[step] = (uint8_t)remainders;
        }
    }
    for (size_t k = 0; k < count; k++)
        lines[k].ancestor = &lattice->numberings[cells[k].face][cells[k].at.i][cells[k].at.j];
}

/* In their places in an id. The digit after an odd resolution's is 0. */
static inline uint64_t digits_of(const gs_h3_lattice *lattice, const lineage *line, unsigned turns)
{
    uint64_t digits = 0;
    for (int step = lattice->steps; step-- > 0;)
        digits = digits << 2 * DIGIT_BITS | lattice->pairs[line->remainders[step]].digits[turns];
    return digits << 2 * DIGIT_BITS * (MOST_STEPS - lattice->steps) >> DIGIT_BITS;
}

/* Takes the numbering from the library's id for one descendant. A descendant whose digits are all
 * 0 does not show how they are turned, and within a pentagon each sector is turned differently. */
static void learn(const gs_h3_lattice *lattice, const lineage *line, H3Index id)
{
    H3Index coarse;
    if (lattice->steps == 0) {
        line->ancestor->prefix = id;
        return;
    }
    if (cellToParent(id, COARSE_RESOLUTION, &coarse) != E_SUCCESS || isPentagon(coarse))
        return;
    uint64_t mask = (UINT64_C(1) << DIGIT_BITS * (lattice->resolution - COARSE_RESOLUTION)) - 1;
    mask <<= DIGIT_BITS * (FINEST_RESOLUTION - lattice->resolution);
    for (unsigned turns = 0; turns < TURNS && (id & mask); turns++)
        if (digits_of(lattice, line, turns) == (id & mask))
            *line->ancestor = (numbering){id & ~mask, turns};
}

static uint64_t ask_library(const gs_h3_lattice *lattice, double lon_deg, double lat_deg)
{
    H3Index id;
    LatLng point = {.lat = degsToRads(lat_deg), .lng = degsToRads(lon_deg)};
    return latLngToCell(&point, lattice->resolution, &id) == E_SUCCESS ? id : GS_GRID_NO_CELL;
}

/* Each step is a loop of its own, so that the processor overlaps the work on several points. */
static size_t locate_block(gs_h3_lattice *lattice, const double *lon_deg, const double *lat_deg,
                           size_t count, uint64_t *ids)
{
    gs_directions points;
    gs_directions_of(lon_deg, lat_deg, count, &points);
    estimate cells[GS_DIRECTION_BLOCK];
    for (size_t i = 0; i < count; i++)
        cells[i] = estimate_cell(lattice, (gs_position){lon_deg[i], lat_deg[i]},
                                 (gs_vector){points.x[i], points.y[i], points.z[i]});
    lineage lines[GS_DIRECTION_BLOCK];
    trace(lattice, cells, count, lines);

    size_t asked = 0;
    for (size_t i = 0; i < count; i++) {
        const numbering *ancestor = lines[i].ancestor;
        if (cells[i].is_sure && ancestor->prefix) {
            ids[i] = ancestor->prefix | digits_of(lattice, &lines[i], ancestor->turns);
            continue;
        }
        asked++;
        ids[i] = ask_library(lattice, lon_deg[i], lat_deg[i]);
        if (cells[i].is_sure)
            learn(lattice, &lines[i], ids[i]);
    }
    return asked;
}

size_t gs_h3_lattice_locate(gs_h3_lattice *lattice, const double *lon_deg, const double *lat_deg,
                            size_t count, uint64_t *ids)
{
    size_t asked = 0;
    for (size_t first = 0; first < count; first += GS_DIRECTION_BLOCK)
        asked += locate_block(lattice, lon_deg + first, lat_deg + first,
                              GS_MIN(count - first, GS_DIRECTION_BLOCK), ids + first);
    return asked;
}
