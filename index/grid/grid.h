/* Grids, which give each point the id of its cell. They are built in (index/grid/builtin.h says how
 * to add one) or loaded from a user's library (index/grid_plugin.h). */
#pragma once
#include "core/column.h"
#include "index/features.h"
#include "index/geometry/box.h"
#include "index/grid_plugin.h"

/* Owns its strings. Either `type` or `library` is set. */
typedef struct {
    char *type;
    char *library;   /* the path of a plug-in */
    char *parameter; /* a level, a square's size, or what the plug-in takes; NULL for the default */
    char *crs;       /* of a square; NULL for each point's UTM zone */
} gs_grid_options;

/* Splits "h3", "h3:9", "square:100:EPSG:2157" or "./libmine.so:3". Opening is what checks it. */
gs_grid_options gs_grid_options_of(const char *spec);
void gs_grid_options_free(gs_grid_options *options);

typedef struct gs_grid gs_grid;

/* A grid belongs to one thread at a time. */
gs_status gs_grid_open(const gs_grid_options *options, gs_grid **out, gs_error *err);
void gs_grid_free(gs_grid *grid);

const char *gs_grid_name(const gs_grid *grid);
gs_type gs_grid_type(const gs_grid *grid);

/* Times are not read. A point with no position, or outside the grid, gets GS_GRID_NO_CELL. */
void gs_grid_locate(gs_grid *grid, const gs_points *points, uint64_t *ids);

/* Adds a row for each point to `out`, which has the grid's type. */
void gs_grid_append(gs_grid *grid, const gs_points *points, gs_column *out);

/* The same for ids that gs_grid_locate gave. */
void gs_grid_append_ids(gs_grid *grid, const uint64_t *ids, size_t count, gs_column *out);

/* The centres of cells; NaN for one that has no outline. */
void gs_grid_centres(gs_grid *grid, const uint64_t *ids, size_t count, double *lon_deg,
                     double *lat_deg);

/* A box that holds the centre of every cell that has a point in `points`. It is the whole world
 * for a plug-in, and wherever the size of the cells is in doubt. */
gs_box gs_grid_bound_centres(gs_grid *grid, gs_box points);

/* As index/grid_plugin.h describes them. */
gs_grid_text gs_grid_format(gs_grid *grid, uint64_t id);
size_t gs_grid_outline(gs_grid *grid, uint64_t id, gs_grid_corner corners[GS_GRID_MAX_CORNERS]);
