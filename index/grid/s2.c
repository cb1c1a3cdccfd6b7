/* S2 projects the sphere onto a cube and follows a Hilbert curve over each face. An id is three
 * bits of face, two bits a level of position on the curve, a one, and zeros. */
#include "core/memory.h"
#include "index/geometry/wgs84.h"
#include "index/grid/builtin.h"

#include <math.h>

enum {
    MAX_LEVEL = 30,
    FACE_SHIFT = 61,
    STRIDE = 3, /* levels that one table look-up descends */
    STRIDE_MASK = (1 << STRIDE) - 1,
};

/* For each orientation of the curve, the quadrant (2i + j) at each position. */
static const uint8_t quadrants[4][4] = {{0, 1, 3, 2}, {0, 2, 3, 1}, {3, 2, 0, 1}, {3, 1, 0, 2}};
/* How the orientation changes on entering each position. */
static const uint8_t turns[4] = {1, 0, 0, 3};

typedef struct {
    int level;
    uint8_t descent[4][1 << STRIDE][1 << STRIDE]; /* [orientation][i][j]: position, orientation */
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
            grid->descent[orientation][at.i][at.j] = (uint8_t)(position << 2 | at.orientation);
        }
    }
    return grid;
}

/* Each face's own u and v as signed axes: 1 is x, -2 is minus y, and so on. */
static const int face_axes[6][2] = {{2, 3}, {-1, 3}, {-1, -2}, {-3, -2}, {-3, 1}, {2, 1}};

static double along(const double point[3], int axis)
{
    return axis < 0 ? -point[-axis - 1] : point[axis - 1];
}

/* The square root evens out the cells' areas over a face. */
static uint32_t leaf_at(double u)
{
    double s = u >= 0 ? 0.5 * sqrt(1 + 3 * u) : 1 - 0.5 * sqrt(1 - 3 * u);
    return (uint32_t)GS_MIN(s * (1 << MAX_LEVEL), (1 << MAX_LEVEL) - 1);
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

static uint64_t cell_at(const s2_grid *grid, double lon_rad, double lat_rad)
{
    double point[3] = {cos(lon_rad) * cos(lat_rad), sin(lon_rad) * cos(lat_rad), sin(lat_rad)};
    unsigned axis = fabs(point[0]) > fabs(point[1]) ? 0 : 1;
    if (fabs(point[axis]) <= fabs(point[2]))
        axis = 2;
    unsigned face = point[axis] < 0 ? axis + 3 : axis;
    uint32_t i = leaf_at(along(point, face_axes[face][0]) / fabs(point[axis]));
    uint32_t j = leaf_at(along(point, face_axes[face][1]) / fabs(point[axis]));

    uint64_t id = face;
    unsigned orientation = face & 1;
    for (int shift = MAX_LEVEL - STRIDE; shift >= 0; shift -= STRIDE) {
        unsigned next =
            grid->descent[orientation][i >> shift & STRIDE_MASK][j >> shift & STRIDE_MASK];
        id = id << 2 * STRIDE | next >> 2;
        orientation = next & 3;
    }
    return at_level(id << 1, grid->level);
}

static void locate(void *state, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = cell_at(state, lon_deg[i] * GS_RADIANS_PER_DEG, lat_deg[i] * GS_RADIANS_PER_DEG);
}

/* The token: hexadecimal without the zeros at the end. */
static void format(void *state, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    int dropped = (MAX_LEVEL - ((s2_grid *)state)->level) / 2;
    for (size_t i = 0; i < count; i++)
        gs_grid_write_digits(ids[i] >> 4 * dropped, 16 - dropped, 4, "0123456789abcdef",
                             texts[i].text);
}

static gs_grid_corner corner_at(unsigned face, double u, double v)
{
    double point[3] = {0};
    int u_axis = face_axes[face][0], v_axis = face_axes[face][1];
    point[face % 3] = face < 3 ? 1 : -1;
    point[abs(u_axis) - 1] = u_axis < 0 ? -u : u;
    point[abs(v_axis) - 1] = v_axis < 0 ? -v : v;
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
