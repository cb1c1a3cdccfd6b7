/* S2 projects the sphere onto a cube and follows a Hilbert curve over each face. An id is three
 * bits of face, two bits a level of position on the curve, a one, and zeros. */
#include "core/hex.h"
#include "core/memory.h"
#include "core/vectors.h"
#include "index/geometry/directions.h"
#include "index/geometry/wgs84.h"
#include "index/grid/builtin.h"

#include <math.h>

/* A point that gs_directions_of puts nearer an edge than this, in faces, is placed again with the
 * sines of libm. The projection magnifies an error less than five times. */
#define MARGIN (100 * GS_DIRECTION_ERROR)

enum {
    MAX_LEVEL = 30,
    FACE_SHIFT = 61,
    STRIDE = 4, /* levels that one table look-up descends */
};

/* For each orientation of the curve, the quadrant (2i + j) at each position. */
static const uint8_t quadrants[4][4] = {{0, 1, 3, 2}, {0, 2, 3, 1}, {3, 2, 0, 1}, {3, 1, 0, 2}};
/* How the orientation changes on entering each position. */
static const uint8_t turns[4] = {1, 0, 0, 3};

typedef struct {
    int level;
    uint16_t descent[4][1 << STRIDE][1 << STRIDE]; /* [orientation][i][j]: position, orientation */
} s2_grid;

typedef struct {
    uint32_t i, j;
    unsigned orientation;
} place;

static place follow_curve(uint64_t position, int levels, unsigned orientation)
{
    place at = {.orientation = orientation};
    while (levels-- > 0) {
        unsigned step = position >> 2 * levels & 3, quadrant = quadrants[at.orientation][step];
        at = (place){at.i << 1 | quadrant >> 1, at.j << 1 | (quadrant & 1),
                     at.orientation ^ turns[step]};
    }
    return at;
}

static void *open_s2(const char *parameter, gs_grid_opening *opening)
{
    int level;
    if (!gs_grid_read_level(parameter, (gs_grid_levels){"level", 0, MAX_LEVEL, 16}, &level,
                            opening))
        return NULL;
    s2_grid *grid = gs_alloc(1, sizeof *grid);
    grid->level = level;
    for (unsigned orientation = 0; orientation < 4; orientation++) {
        for (unsigned position = 0; position < 1U << 2 * STRIDE; position++) {
            place at = follow_curve(position, STRIDE, orientation);
            grid->descent[orientation][at.i][at.j] = (uint16_t)(position << 2 | at.orientation);
        }
    }
    return grid;
}

/* Each face's own u and v, as an axis (0 is x) and a sign. */
static const struct {
    unsigned axis;
    double sign;
} face_axes[6][2] = {{{1, 1}, {2, 1}},   {{0, -1}, {2, 1}}, {{0, -1}, {1, -1}},
                     {{2, -1}, {1, -1}}, {{2, -1}, {0, 1}}, {{1, 1}, {0, 1}}};

/* From -1..1 to 0..1. The square root evens out the cells' areas over a face. */
static inline double evened(double u)
{
    double half = 0.5 * sqrt(1 + 3 * fabs(u));
    return (signbit(u) != 0) + copysign(half, u); /* 1 - half or half, without a branch */
}

static double edge_at(uint32_t index, int level)
{
    double s = ldexp(index, -level);
    return s >= 0.5 ? (4 * s * s - 1) / 3 : (1 - 4 * (1 - s) * (1 - s)) / 3;
}

static uint64_t at_level(uint64_t id, int level)
{
    uint64_t marker = UINT64_C(1) << 2 * (MAX_LEVEL - level);
    return (id & -marker) | marker;
}

typedef struct {
    unsigned face;
    double s, t; /* from -1 to 1 on the cube, and from 0 to 1 once evened out */
} face_point;

GS_INLINED face_point onto_cube(const double point[3])
{
    double x = fabs(point[0]), y = fabs(point[1]), z = fabs(point[2]), level = GS_MAX(x, y);
    unsigned axis = GS_MAX(2U * (level <= z), x <= y), face = axis + 3 * (point[axis] < 0);
    double depth = GS_MAX(level, z);
    return (face_point){face, point[face_axes[face][0].axis] * face_axes[face][0].sign / depth,
                        point[face_axes[face][1].axis] * face_axes[face][1].sign / depth};
}

GS_INLINED face_point even_out(face_point at)
{
    return (face_point){at.face, evened(at.s), evened(at.t)};
}

static face_point project_exactly(double lon_deg, double lat_deg)
{
    double lon = lon_deg * GS_RADIANS_PER_DEG, lat = lat_deg * GS_RADIANS_PER_DEG;
    return even_out(onto_cube((double[]){cos(lon) * cos(lat), sin(lon) * cos(lat), sin(lat)}));
}

/* The edges of a face count, being those of its cells too. */
static inline bool is_near_edge(double s, double cells)
{
    double within = s * cells - (int32_t)(s * cells);
    return fabs(within - 0.5) > 0.5 - MARGIN * cells;
}

static inline uint32_t leaf_at(double s)
{
    return (uint32_t)GS_MIN((int32_t)(s * (1 << MAX_LEVEL)), (1 << MAX_LEVEL) - 1);
}

static inline uint64_t cell_at(const s2_grid *grid, face_point at)
{
    uint32_t i = leaf_at(at.s) << (32 - MAX_LEVEL), j = leaf_at(at.t) << (32 - MAX_LEVEL);
    uint64_t position = 0;
    unsigned orientation = at.face & 1;
    for (int level = 0; level < grid->level; level += STRIDE, i <<= STRIDE, j <<= STRIDE) {
        uint64_t next = grid->descent[orientation][i >> (32 - STRIDE)][j >> (32 - STRIDE)];
        position |= next >> 2 << (64 - 2 * (level + STRIDE));
        orientation = next & 3;
    }
    return at_level((uint64_t)at.face << FACE_SHIFT | position >> (64 - FACE_SHIFT), grid->level);
}

/* Short loops let the processor overlap the work on several points. */
static void locate_block(const s2_grid *grid, const double *lon_deg, const double *lat_deg,
                         size_t count, uint64_t *ids)
{
    gs_directions points;
    gs_directions_of(lon_deg, lat_deg, count, &points);
    face_point at[GS_DIRECTION_BLOCK];
    for (size_t i = 0; i < count; i++)
        at[i] = onto_cube((double[]){points.x[i], points.y[i], points.z[i]});
    for (size_t i = 0; i < count; i++)
        at[i] = even_out(at[i]);
    double cells = 1 << grid->level;
    for (size_t i = 0; i < count; i++) {
        if (is_near_edge(at[i].s, cells) || is_near_edge(at[i].t, cells))
            at[i] = project_exactly(lon_deg[i], lat_deg[i]);
        ids[i] = cell_at(grid, at[i]);
    }
}

static void locate(void *state, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    for (size_t first = 0; first < count; first += GS_DIRECTION_BLOCK)
        locate_block(state, lon_deg + first, lat_deg + first,
                     GS_MIN(count - first, GS_DIRECTION_BLOCK), ids + first);
}

/* The token: hexadecimal without the zeros at the end. */
static void format(void *state, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    int dropped = (MAX_LEVEL - ((s2_grid *)state)->level) / 2;
    for (size_t i = 0; i < count; i++) {
        gs_hex_write64(ids[i], texts[i].text);
        texts[i].text[16 - dropped] = '\0';
    }
}

static gs_grid_corner corner_at(unsigned face, double u, double v)
{
    double point[3] = {0};
    point[face % 3] = face < 3 ? 1 : -1;
    point[face_axes[face][0].axis] = u * face_axes[face][0].sign;
    point[face_axes[face][1].axis] = v * face_axes[face][1].sign;
    return (gs_grid_corner){atan2(point[1], point[0]) * (180 / M_PI),
                            atan2(point[2], hypot(point[0], point[1])) * (180 / M_PI)};
}

static size_t outline(void *state, uint64_t id, gs_grid_corner *corners)
{
    int level = ((s2_grid *)state)->level;
    unsigned face = (unsigned)(id >> FACE_SHIFT);
    if (face >= GS_COUNT(face_axes) || at_level(id, level) != id)
        return 0;
    place at = follow_curve(id >> (FACE_SHIFT - 2 * level), level, face & 1);
    for (unsigned k = 0; k < 4; k++)
        corners[k] = corner_at(face, edge_at(at.i + (k == 1 || k == 2), level),
                               edge_at(at.j + (k >= 2), level));
    return 4;
}

static uint64_t parent(void *state, uint64_t id)
{
    int level = ((s2_grid *)state)->level;
    return level > 0 ? at_level(id, level - 1) : GS_GRID_NO_CELL;
}

const gs_grid_plugin gs_grid_s2 = {
    GS_GRID_ABI_VERSION, "s2", open_s2, free, locate, format, outline, parent,
};
