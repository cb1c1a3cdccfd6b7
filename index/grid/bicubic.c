#include "index/grid/bicubic.h"

#include "core/memory.h"

#define OUTER 0.9238795325112867 /* cos(pi / 8) */
#define INNER 0.3826834323650898 /* cos(3 pi / 8) */

static const double nodes[] = {-OUTER, -INNER, INNER, OUTER};

/* The nodes are symmetric, so the even and the odd powers are each two equations. */
static void solve(const double values[4], double terms[4])
{
    double even_outer = (values[3] + values[0]) / 2,
           odd_outer = (values[3] - values[0]) / 2 / OUTER,
           even_inner = (values[2] + values[1]) / 2,
           odd_inner = (values[2] - values[1]) / 2 / INNER;
    terms[2] = (even_outer - even_inner) / (OUTER * OUTER - INNER * INNER);
    terms[3] = (odd_outer - odd_inner) / (OUTER * OUTER - INNER * INNER);
    terms[0] = even_inner - terms[2] * INNER * INNER;
    terms[1] = odd_inner - terms[3] * INNER * INNER;
}

static void fit_cubic(const gs_xy at[4], gs_xy terms[4])
{
    double x[4], y[4];
    solve((double[]){at[0].x, at[1].x, at[2].x, at[3].x}, x);
    solve((double[]){at[0].y, at[1].y, at[2].y, at[3].y}, y);
    for (int power = 0; power < 4; power++)
        terms[power] = (gs_xy){x[power], y[power]};
}

gs_bicubic *gs_bicubic_fit(gs_tile_map *map, const void *context)
{
    gs_xy rows[4][4];
    for (int row = 0; row < 4; row++) {
        gs_xy values[4];
        for (int column = 0; column < 4; column++)
            values[column] = map(context, nodes[column], nodes[row]);
        fit_cubic(values, rows[row]);
    }
    gs_bicubic *tile = gs_alloc(1, sizeof *tile);
    for (int of_u = 0; of_u < 4; of_u++) {
        gs_xy terms[4];
        fit_cubic((gs_xy[]){rows[0][of_u], rows[1][of_u], rows[2][of_u], rows[3][of_u]}, terms);
        for (int of_v = 0; of_v < 4; of_v++)
            tile->terms[of_v][of_u] = terms[of_v];
    }
    return tile;
}
