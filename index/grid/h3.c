#include "index/grid/builtin.h"

#include <assert.h>
#include <h3/h3api.h>
#include <stdlib.h>

static_assert(MAX_CELL_BNDRY_VERTS <= GS_GRID_MAX_CORNERS, "an H3 outline must fit");

static void *open_h3(const char *parameter, gs_grid_opening *opening)
{
    return gs_grid_open_level(parameter, (gs_grid_levels){"resolution", 0, 15, 9}, opening);
}

static void locate(void *resolution, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    for (size_t i = 0; i < count; i++) {
        LatLng point = {.lat = degsToRads(lat_deg[i]), .lng = degsToRads(lon_deg[i])};
        if (latLngToCell(&point, *(int *)resolution, &ids[i]) != E_SUCCESS)
            ids[i] = GS_GRID_NO_CELL;
    }
}

static void format(void *resolution, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    (void)resolution;
    for (size_t i = 0; i < count; i++)
        gs_grid_write_digits(ids[i], 15, 4, "0123456789abcdef", texts[i].text);
}

static size_t outline(void *resolution, uint64_t id, gs_grid_corner *corners)
{
    (void)resolution;
    CellBoundary boundary;
    if (!isValidCell(id) || cellToBoundary(id, &boundary) != E_SUCCESS)
        return 0;
    for (int i = 0; i < boundary.numVerts; i++)
        corners[i] =
            (gs_grid_corner){radsToDegs(boundary.verts[i].lng), radsToDegs(boundary.verts[i].lat)};
    return (size_t)boundary.numVerts;
}

static uint64_t parent(void *resolution, uint64_t id)
{
    H3Index coarser;
    bool found = cellToParent(id, *(int *)resolution - 1, &coarser) == E_SUCCESS;
    return found ? coarser : GS_GRID_NO_CELL;
}

const gs_grid_plugin gs_grid_h3 = {
    GS_GRID_ABI_VERSION, "h3", open_h3, free, locate, format, outline, parent,
};
