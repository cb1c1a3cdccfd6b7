/* A smooth map of the plane, approximated on one square tile by cubics in both coordinates. */
#pragma once

typedef struct {
    double x, y;
} gs_xy;

typedef struct {
    gs_xy terms[4][4]; /* by the powers of v and of u */
} gs_bicubic;

/* Within the tile, `u` and `v` go from -1 to 1. */
typedef gs_xy gs_tile_map(const void *context, double u, double v);

/* Interpolates `map` at 16 Chebyshev nodes. The caller frees the result. */
gs_bicubic *gs_bicubic_fit(gs_tile_map *map, const void *context);

static inline gs_xy gs_cubic_at(const gs_xy terms[4], double t)
{
    return (gs_xy){((terms[3].x * t + terms[2].x) * t + terms[1].x) * t + terms[0].x,
                   ((terms[3].y * t + terms[2].y) * t + terms[1].y) * t + terms[0].y};
}

static inline gs_xy gs_bicubic_at(const gs_bicubic *tile, double u, double v)
{
    gs_xy along_u[] = {gs_cubic_at(tile->terms[0], u), gs_cubic_at(tile->terms[1], u),
                       gs_cubic_at(tile->terms[2], u), gs_cubic_at(tile->terms[3], u)};
    return gs_cubic_at(along_u, v);
}
