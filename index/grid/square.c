/* Squares of so many metres, counted from the origin of a projected CRS or of the point's UTM zone.
 * The parameter is SIZE or SIZE:CRS. An id is the plane, the column and the row. */
#include "core/memory.h"
#include "core/number.h"
#include "index/grid/builtin.h"
#include "index/grid/utm.h"

#include <math.h>
#include <proj.h>
#include <proj_experimental.h>
#include <stdio.h>
#include <string.h>

enum {
    ZONES = 60,
    CHOSEN_PLANE = 0, /* then the northern zones, then the southern */
    PLANES = 1 + 2 * ZONES,
    GREENWICH_PLANE = 31, /* the northern zone whose western edge is longitude 0 */
    BLOCK_POINTS = 64,
    INDEX_BITS = 28,
    INDEX_BIAS = 1 << (INDEX_BITS - 1),
};

typedef struct {
    int size_m;
    double per_m; /* squares in a metre */
    double unit_m;
    PJ_CONTEXT *context;
    PJ *planes[PLANES]; /* from degrees; a zone's is made when it is first needed */
    gs_utm *zones[PLANES];
} square_grid;

typedef struct {
    unsigned plane;
    int64_t column, row;
} square;

static uint64_t pack(square cell)
{
    return ((uint64_t)cell.plane << INDEX_BITS | (uint64_t)(cell.column + INDEX_BIAS))
               << INDEX_BITS |
           (uint64_t)(cell.row + INDEX_BIAS);
}

static square unpack(uint64_t id)
{
    uint64_t mask = (1U << INDEX_BITS) - 1;
    return (square){(unsigned)(id >> 2 * INDEX_BITS),
                    (int64_t)(id >> INDEX_BITS & mask) - INDEX_BIAS,
                    (int64_t)(id & mask) - INDEX_BIAS};
}

static void close_square(void *state)
{
    square_grid *grid = state;
    for (size_t i = 0; i < PLANES; i++) {
        gs_utm_free(grid->zones[i]);
        proj_destroy(grid->planes[i]);
    }
    proj_context_destroy(grid->context);
    free(grid);
}

/* The CRS without its heights and without any datum shift that is attached to it. */
static PJ *horizontal_part(PJ_CONTEXT *context, const PJ *crs)
{
    PJ *flat = proj_crs_demote_to_2D(context, NULL, crs);
    if (!flat || proj_get_type(flat) != PJ_TYPE_BOUND_CRS)
        return flat;
    PJ *base = proj_get_source_crs(context, flat);
    proj_destroy(flat);
    return base;
}

/* Metres in a unit of `crs`, or 0 if it is not projected. */
static double unit_of(PJ_CONTEXT *context, const PJ *crs)
{
    double unit_m = 0;
    PJ *flat = horizontal_part(context, crs);
    if (flat && proj_get_type(flat) == PJ_TYPE_PROJECTED_CRS) {
        PJ *axes = proj_crs_get_coordinate_system(context, flat);
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &unit_m, NULL, NULL, NULL);
        proj_destroy(axes);
    }
    proj_destroy(flat);
    return unit_m;
}

static bool choose_plane(square_grid *grid, const char *name)
{
    PJ *degrees = proj_create(grid->context, "EPSG:4326"), *crs = proj_create(grid->context, name);
    grid->unit_m = crs ? unit_of(grid->context, crs) : 0;
    if (degrees && grid->unit_m > 0) {
        PJ *transform = proj_create_crs_to_crs_from_pj(grid->context, degrees, crs, NULL, NULL);
        if (transform)
            grid->planes[CHOSEN_PLANE] = proj_normalize_for_visualization(grid->context, transform);
        proj_destroy(transform);
    }
    proj_destroy(degrees);
    proj_destroy(crs);
    return grid->planes[CHOSEN_PLANE];
}

static void *open_square(const char *parameter, gs_grid_opening *opening)
{
    const char *colon = strchrnul(parameter, ':');
    char *size = gs_strndup(parameter, (size_t)(colon - parameter));
    square_grid *grid = gs_new(square_grid, .unit_m = 1, .context = proj_context_create());
    proj_log_level(grid->context, PJ_LOG_NONE);
    proj_context_set_enable_network(grid->context, 0);

    gs_grid_levels sizes = {"size in metres", 1, 1000000, 50};
    bool opened = gs_grid_read_level(size, sizes, &grid->size_m, opening);
    free(size);
    grid->per_m = opened ? 1.0 / grid->size_m : 0;
    if (opened && *colon && !choose_plane(grid, colon + 1)) {
        snprintf(opening->problem, sizeof opening->problem,
                 "\"%.100s\" is not a known projected CRS; name one such as EPSG:2157, or none to "
                 "use UTM zones",
                 colon + 1);
        opened = false;
    }
    if (opened)
        return grid;
    close_square(grid);
    return NULL;
}

static unsigned zone_of(unsigned plane)
{
    return (plane - 1) % ZONES + 1;
}

static PJ *projection_of(square_grid *grid, unsigned plane)
{
    if (!grid->planes[plane] && plane != CHOSEN_PLANE) {
        char *steps = gs_format("+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad "
                                "+step +proj=utm +ellps=WGS84 +zone=%u%s",
                                zone_of(plane), plane > ZONES ? " +south" : "");
        grid->planes[plane] = proj_create(grid->context, steps);
        free(steps);
    }
    return grid->planes[plane];
}

static gs_utm *utm_of(square_grid *grid, unsigned plane)
{
    if (!grid->zones[plane])
        grid->zones[plane] = gs_utm_new(projection_of(grid, plane), zone_of(plane), plane > ZONES);
    return grid->zones[plane];
}

static unsigned zone_at(double lon_deg)
{
    double zones = lon_deg / 6;
    int whole = (int)zones;
    return (unsigned)GS_MIN(whole - (zones < whole) + GREENWICH_PLANE, ZONES);
}

static uint64_t locate_exactly(square_grid *grid, unsigned plane, double lon_deg, double lat_deg)
{
    PJ_XY at =
        proj_trans(projection_of(grid, plane), PJ_FWD, proj_coord(lon_deg, lat_deg, 0, HUGE_VAL))
            .xy;
    double column = floor(at.x * grid->unit_m / grid->size_m);
    double row = floor(at.y * grid->unit_m / grid->size_m);
    bool projected = fabs(column) < INDEX_BIAS && fabs(row) < INDEX_BIAS;
    return projected ? pack((square){plane, (int64_t)column, (int64_t)row}) : GS_GRID_NO_CELL;
}

/* GS_GRID_NO_CELL for a point so near an edge that the approximation might have crossed it. Within
 * a zone, coordinates are not negative, so a cast rounds down. */
static uint64_t square_if_clear(const square_grid *grid, unsigned plane, gs_xy at)
{
    square cell = {plane, (int64_t)(at.x * grid->per_m), (int64_t)(at.y * grid->per_m)};
    double east_m = at.x - (double)(cell.column * grid->size_m),
           north_m = at.y - (double)(cell.row * grid->size_m);
    double half_m = grid->size_m / 2.0;
    /* With & and not &&, which would branch at random. */
    bool is_clear = (fabs(east_m - half_m) < half_m - GS_UTM_ERROR_M) &
                    (fabs(north_m - half_m) < half_m - GS_UTM_ERROR_M);
    return is_clear ? pack(cell) : GS_GRID_NO_CELL;
}

/* Every zone is the same shape, and the south mirrors the north, so one zone's approximation serves
 * for all and stays in the cache. Short loops let the processor overlap the work on several points.
 */
static void locate_in_zones(square_grid *grid, const double *lon_deg, const double *lat_deg,
                            size_t count, uint64_t *ids)
{
    gs_utm *model = utm_of(grid, GREENWICH_PLANE);
    unsigned zones[BLOCK_POINTS];
    gs_xy at[BLOCK_POINTS];
    for (size_t i = 0; i < count; i++) {
        zones[i] = zone_at(lon_deg[i]);
        at[i] = (gs_xy){lon_deg[i] - 6.0 * ((int)zones[i] - GREENWICH_PLANE), fabs(lat_deg[i])};
    }
    for (size_t i = 0; i < count; i++)
        at[i] = gs_utm_project(model, at[i].x, at[i].y);
    for (size_t i = 0; i < count; i++) {
        bool is_south = lat_deg[i] < 0;
        unsigned plane = zones[i] + (is_south ? ZONES : 0);
        if (is_south)
            at[i].y = GS_UTM_SOUTH_EQUATOR_M - at[i].y;
        ids[i] = square_if_clear(grid, plane, at[i]);
        if (ids[i] == GS_GRID_NO_CELL)
            ids[i] = locate_exactly(grid, plane, lon_deg[i], lat_deg[i]);
    }
}

static void locate(void *state, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    square_grid *grid = state;
    if (grid->planes[CHOSEN_PLANE])
        for (size_t i = 0; i < count; i++)
            ids[i] = locate_exactly(grid, CHOSEN_PLANE, lon_deg[i], lat_deg[i]);
    else
        for (size_t first = 0; first < count; first += BLOCK_POINTS)
            locate_in_zones(grid, lon_deg + first, lat_deg + first,
                            GS_MIN(count - first, BLOCK_POINTS), ids + first);
}

/* The south-west corner in metres, as in "29N_E536150_N5749900". */
static void format(void *state, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    const square_grid *grid = state;
    for (size_t i = 0; i < count; i++) {
        square cell = unpack(ids[i]);
        char *end = texts[i].text;
        if (cell.plane != CHOSEN_PLANE) {
            *end++ = (char)('0' + zone_of(cell.plane) / 10);
            *end++ = (char)('0' + zone_of(cell.plane) % 10);
            end = stpcpy(end, cell.plane > ZONES ? "S_" : "N_");
        }
        *end++ = 'E';
        end = gs_number_put_int64(end, cell.column * grid->size_m);
        end = stpcpy(end, "_N");
        *gs_number_put_int64(end, cell.row * grid->size_m) = '\0';
    }
}

static size_t outline(void *state, uint64_t id, gs_grid_corner *corners)
{
    square_grid *grid = state;
    square cell = unpack(id);
    PJ *projection = cell.plane < PLANES ? projection_of(grid, cell.plane) : NULL;
    if (!projection)
        return 0;
    double side = grid->size_m / grid->unit_m;
    for (int k = 0; k < 4; k++) {
        PJ_COORD at = proj_coord((double)(cell.column + (k == 1 || k == 2)) * side,
                                 (double)(cell.row + (k >= 2)) * side, 0, HUGE_VAL);
        at = proj_trans(projection, PJ_INV, at);
        if (!isfinite(at.xy.x))
            return 0;
        corners[k] = (gs_grid_corner){at.xy.x, at.xy.y};
    }
    return 4;
}

gs_grid_corner gs_grid_square_centre(void *state, uint64_t id)
{
    square_grid *grid = state;
    square cell = unpack(id);
    PJ *projection = cell.plane < PLANES ? projection_of(grid, cell.plane) : NULL;
    if (!projection)
        return (gs_grid_corner){NAN, NAN};
    double side = grid->size_m / grid->unit_m;
    gs_xy centre = {((double)cell.column + 0.5) * side, ((double)cell.row + 0.5) * side}, degrees;
    if (cell.plane != CHOSEN_PLANE && gs_utm_unproject(utm_of(grid, cell.plane), centre, &degrees))
        return (gs_grid_corner){degrees.x, degrees.y};
    PJ_XY at = proj_trans(projection, PJ_INV, proj_coord(centre.x, centre.y, 0, HUGE_VAL)).xy;
    return isfinite(at.x) ? (gs_grid_corner){at.x, at.y} : (gs_grid_corner){NAN, NAN};
}

/* In the grid of twice the size. */
static uint64_t parent(void *state, uint64_t id)
{
    (void)state;
    square cell = unpack(id);
    return pack((square){cell.plane, cell.column >> 1, cell.row >> 1});
}

const gs_grid_plugin gs_grid_square = {
    GS_GRID_ABI_VERSION, "square", open_square, close_square, locate, format, outline, parent,
};
