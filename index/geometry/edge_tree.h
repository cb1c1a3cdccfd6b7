/* A polygon's WKB, with a tree of boxes over its edges so that those near a place are soon found.
 */
#pragma once
#include "core/buffer.h"
#include "index/geometry/box.h"

/* In degrees, a little larger than what it holds. */
typedef struct {
    float west, south, east, north;
} gs_extent;

/* Consecutive edges of a ring, or a group of other runs. */
typedef struct {
    gs_extent extent;
    uint32_t first; /* the first vertex's offset in the WKB, or the number of the first run */
    uint16_t count;
    bool is_group;
} gs_edge_run;

typedef GS_LIST(gs_edge_run) gs_runs;

typedef struct {
    gs_bytes wkb;
    const gs_edge_run *runs; /* the last holds all the others */
    uint32_t run_count, edge_count;
    double area; /* to the last bit as GEOS computes it, so that near ties fall the same way */
} gs_outline;

/* Adds the runs of `wkb` to `runs`. The caller points `out->runs` at the first of them once the
 * list has stopped growing. False unless `wkb` is a polygon in normal form. */
bool gs_outline_trace(gs_bytes wkb, gs_runs *runs, gs_outline *out);

static inline const gs_edge_run *gs_outline_root(const gs_outline *outline)
{
    return &outline->runs[outline->run_count - 1];
}

/* A run of n edges has n + 1 vertices. */
static inline gs_position gs_outline_vertex(const gs_outline *outline, const gs_edge_run *run,
                                            size_t i)
{
    gs_position vertex;
    memcpy(&vertex, outline->wkb.data + run->first + i * sizeof vertex, sizeof vertex);
    return vertex;
}

/* Exact, the border included. */
bool gs_outline_covers(const gs_outline *outline, gs_position point);
