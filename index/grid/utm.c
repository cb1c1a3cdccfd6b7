#include "index/grid/utm.h"

#include "core/memory.h"

#include <math.h>

#define TILE_DEG 0.5
#define TILE_M 32000.0

enum {
    ZONE_DEG = 6,
    DEGREE_COLUMNS = 12,
    DEGREE_ROWS = 180,
    METRE_COLUMNS = 32,
    METRE_ROWS = 250, /* up to 72 degrees; beyond that, longitude bends too fast */
};

/* Rows of tiles are counted from the equator to the pole, in either hemisphere. */
struct gs_utm {
    PJ *exact;
    double west_deg, poleward, equator_m;
    gs_bicubic *of_degrees[DEGREE_ROWS * DEGREE_COLUMNS], *of_metres[METRE_ROWS * METRE_COLUMNS];
};

gs_utm *gs_utm_new(PJ *exact, unsigned zone, bool is_south)
{
    gs_utm *utm = gs_alloc(1, sizeof *utm);
    utm->exact = exact;
    utm->west_deg = ZONE_DEG * (zone - 1.0) - 180;
    utm->poleward = is_south ? -1 : 1;
    utm->equator_m = is_south ? GS_UTM_SOUTH_EQUATOR_M : 0;
    return utm;
}

void gs_utm_free(gs_utm *utm)
{
    for (size_t i = 0; utm && i < GS_COUNT(utm->of_degrees); i++)
        free(utm->of_degrees[i]);
    for (size_t i = 0; utm && i < GS_COUNT(utm->of_metres); i++)
        free(utm->of_metres[i]);
    free(utm);
}

typedef struct {
    const gs_utm *utm;
    int column, row;
} tile_place;

/* From a coordinate within a tile to one that counts tiles, and back. */
static double in_tiles(int tile, double within)
{
    return tile + (within + 1) / 2;
}

static double within_tile(int tile, double tiles)
{
    return 2 * (tiles - tile) - 1;
}

static gs_xy project_exactly(const void *context, double u, double v)
{
    const tile_place *place = context;
    const gs_utm *utm = place->utm;
    PJ_COORD at = proj_coord(utm->west_deg + TILE_DEG * in_tiles(place->column, u),
                             utm->poleward * TILE_DEG * in_tiles(place->row, v), 0, HUGE_VAL);
    at = proj_trans(utm->exact, PJ_FWD, at);
    return (gs_xy){at.xy.x, at.xy.y};
}

gs_xy gs_utm_project(gs_utm *utm, double lon_deg, double lat_deg)
{
    double x = (lon_deg - utm->west_deg) / TILE_DEG, y = fabs(lat_deg) / TILE_DEG;
    int column = GS_MIN((int)x, DEGREE_COLUMNS - 1), row = GS_MIN((int)y, DEGREE_ROWS - 1);
    gs_bicubic **tile = &utm->of_degrees[row * DEGREE_COLUMNS + column];
    if (!*tile)
        *tile = gs_bicubic_fit(project_exactly, &(tile_place){utm, column, row});
    return gs_bicubic_at(*tile, within_tile(column, x), within_tile(row, y));
}

/* Longitude is counted from the zone's western edge, so that it does not jump at 180. */
static gs_xy unproject_exactly(const void *context, double u, double v)
{
    const tile_place *place = context;
    const gs_utm *utm = place->utm;
    PJ_COORD at =
        proj_coord(TILE_M * in_tiles(place->column, u),
                   utm->equator_m + utm->poleward * TILE_M * in_tiles(place->row, v), 0, HUGE_VAL);
    at = proj_trans(utm->exact, PJ_INV, at);
    return (gs_xy){remainder(at.xy.x - utm->west_deg, 360), at.xy.y};
}

bool gs_utm_unproject(gs_utm *utm, gs_xy metres, gs_xy *degrees)
{
    double x = metres.x / TILE_M, y = utm->poleward * (metres.y - utm->equator_m) / TILE_M;
    if (!(x >= 0 && x < METRE_COLUMNS && y >= 0 && y < METRE_ROWS))
        return false;
    int column = (int)x, row = (int)y;
    gs_bicubic **tile = &utm->of_metres[row * METRE_COLUMNS + column];
    if (!*tile)
        *tile = gs_bicubic_fit(unproject_exactly, &(tile_place){utm, column, row});
    *degrees = gs_bicubic_at(*tile, within_tile(column, x), within_tile(row, y));
    degrees->x += utm->west_deg;
    if (fabs(degrees->x) > 180)
        degrees->x = remainder(degrees->x, 360);
    return true;
}
