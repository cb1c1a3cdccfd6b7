/* The functions with which problem_areas joins a rollup's grid cells. Each takes the rollup's name,
 * and the cells' grid codes with spaces between them. */
#include "index/geometry/geos.h"
#include "query/engine/scalar.h"

#include <math.h>

/* The cell keeps to the side of the antimeridian that its first corner is on. */
static GEOSGeometry *outline_of(gs_grid *grid, uint64_t id)
{
    gs_grid_corner corners[GS_GRID_MAX_CORNERS];
    gs_position ring[GS_GRID_MAX_CORNERS + 1];
    size_t count = gs_grid_outline(grid, id, corners);
    if (count < 3)
        return GEOSGeom_createEmptyPolygon_r(gs_geos());
    for (size_t i = 0; i <= count; i++) {
        gs_grid_corner corner = corners[i % count];
        ring[i] =
            (gs_position){corner.lon_deg - 360 * round((corner.lon_deg - corners[0].lon_deg) / 360),
                          corner.lat_deg};
    }
    GEOSCoordSequence *sequence = gs_path_sequence(&(gs_path){.items = ring, .count = count + 1});
    return GEOSGeom_createPolygon_r(gs_geos(), GEOSGeom_createLinearRing_r(gs_geos(), sequence),
                                    NULL, 0);
}

static gs_status read_cells(const gs_scalar_call *call, size_t row, gs_geometries *out,
                            gs_error *err)
{
    gs_bytes name = gs_scalar_argument_text(call, 0, row),
             list = gs_scalar_argument_text(call, 1, row);
    char *rollup = gs_strndup(name.data, name.size), *codes = gs_strndup(list.data, list.size);
    const gs_relation *relation = gs_relations_find(call->execution->all_relations, rollup);
    gs_grid *grid = NULL;
    gs_status status =
        relation && relation->rollup && relation->rollup->grid
            ? gs_grid_open(relation->rollup->grid, &grid, err)
            : gs_fail(err, GS_BAD_INPUT, "\"%s\" is not a rollup with a grid", rollup);
    for (char *at = codes, *end; status == GS_OK; at = end) {
        int64_t code = strtoll(at, &end, 10);
        if (end == at)
            break;
        *gs_list_add(out) = outline_of(grid, (uint64_t)code);
    }
    gs_grid_free(grid);
    free(codes);
    free(rollup);
    return status;
}

/* ---- Which cells touch: a union-find over a tree of their boxes ---- */

typedef struct {
    const gs_geometries *cells;
    int64_t *parents; /* an area's root is its first cell */
    int64_t cell;     /* whose neighbours are sought */
} grouping;

static int64_t root_of(int64_t *parents, int64_t cell)
{
    while (parents[cell] != cell)
        cell = parents[cell] = parents[parents[cell]];
    return cell;
}

static void join_if_touching(void *item, void *context)
{
    const grouping *work = context;
    int64_t other = (GEOSGeometry **)item - work->cells->items,
            ours = root_of(work->parents, work->cell), theirs = root_of(work->parents, other);
    if (ours != theirs &&
        GEOSIntersects_r(gs_geos(), work->cells->items[work->cell], work->cells->items[other]) == 1)
        work->parents[GS_MAX(ours, theirs)] = GS_MIN(ours, theirs);
}

static gs_status group_cells(const gs_scalar_call *call, grouping work, gs_error *err)
{
    enum {
        NODE_CAPACITY = 10
    };
    int64_t count = (int64_t)work.cells->count;
    GEOSSTRtree *tree = GEOSSTRtree_create_r(gs_geos(), NODE_CAPACITY);
    for (int64_t i = 0; i < count; i++) {
        work.parents[i] = i;
        GEOSSTRtree_insert_r(gs_geos(), tree, work.cells->items[i], (void *)&work.cells->items[i]);
    }
    for (; work.cell < count && !call->execution->cancelled; work.cell++)
        GEOSSTRtree_query_r(gs_geos(), tree, work.cells->items[work.cell], join_if_touching, &work);
    GEOSSTRtree_destroy_r(gs_geos(), tree);
    for (int64_t i = 0; i < count; i++)
        work.parents[i] = root_of(work.parents, i);
    return work.cell == count ? GS_OK : gs_fail(err, GS_FAILED, "interrupted");
}

/* For each cell, a number that it shares with those that it is joined to. */
static gs_status number_areas(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_geometries cells = {0};
    gs_status status = read_cells(call, row, &cells, err);
    size_t first = gs_scalar_return_list(call, row, cells.count);
    int64_t *numbers = duckdb_vector_get_data(duckdb_list_vector_get_child(call->out));
    if (status == GS_OK)
        status = group_cells(call, (grouping){&cells, .parents = numbers + first}, err);
    gs_geometries_free(&cells);
    return status;
}

static gs_status unite_cells(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_geometries cells = {0};
    gs_status status = read_cells(call, row, &cells, err);
    GEOSGeometry *all = gs_geos_collect(&cells, GEOS_GEOMETRYCOLLECTION),
                 *united = GEOSUnaryUnion_r(gs_geos(), all);
    if (status == GS_OK && !(united && gs_geos_write_wkt(united, &call->text)))
        status = gs_fail(err, GS_FAILED, "cannot join the cells: %s", gs_geos_error());
    gs_scalar_return_text(call, row);
    gs_geos_free(united);
    gs_geos_free(all);
    return status;
}

void gs_engine_add_cell_areas(gs_engine *engine, duckdb_connection connection)
{
    static const gs_scalar_function functions[] = {
        {"gs_number_areas", "tt>[l", .compute = number_areas},
        {"gs_unite_cells", "tt>t", .compute = unite_cells},
    };
    gs_engine_add_scalars(engine, connection, functions, GS_COUNT(functions));
}
