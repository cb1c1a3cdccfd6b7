#include "core/hex.h"
#include "core/memory.h"
#include "index/grid/builtin.h"
#include "index/grid/h3_lattice.h"

#include <assert.h>
#include <h3/h3api.h>

static_assert(MAX_CELL_BNDRY_VERTS <= GS_GRID_MAX_CORNERS, "an H3 outline must fit");

typedef struct {
    int resolution;
    gs_h3_lattice *lattice; /* made for the first point */
} h3_grid;

static void *open_h3(const char *parameter, gs_grid_opening *opening)
{
    int resolution;
    gs_grid_levels resolutions = {"resolution", 0, 15, 9};
    return gs_grid_read_level(parameter, resolutions, &resolution, opening)
               ? gs_new(h3_grid, resolution, NULL)
               : NULL;
}

static void close_h3(void *state)
{
    free(((h3_grid *)state)->lattice);
    free(state);
}

static void locate(void *state, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    h3_grid *grid = state;
    if (!grid->lattice)
        grid->lattice = gs_h3_lattice_new(grid->resolution);
    gs_h3_lattice_locate(grid->lattice, lon_deg, lat_deg, count, ids);
}

/* An id has 15 digits. */
static void format(void *state, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    (void)state;
    for (size_t i = 0; i < count; i++) {
        gs_hex_write64(ids[i] << 4, texts[i].text);
        texts[i].text[15] = '\0';
    }
}

static size_t outline(void *state, uint64_t id, gs_grid_corner *corners)
{
    (void)state;
    CellBoundary boundary;
    if (!isValidCell(id) || cellToBoundary(id, &boundary) != E_SUCCESS)
        return 0;
    for (int i = 0; i < boundary.numVerts; i++)
        corners[i] =
            (gs_grid_corner){radsToDegs(boundary.verts[i].lng), radsToDegs(boundary.verts[i].lat)};
    return (size_t)boundary.numVerts;
}

static uint64_t parent(void *state, uint64_t id)
{
    H3Index coarser;
    bool found = cellToParent(id, ((h3_grid *)state)->resolution - 1, &coarser) == E_SUCCESS;
    return found ? coarser : GS_GRID_NO_CELL;
}

const gs_grid_plugin gs_grid_h3 = {
    GS_GRID_ABI_VERSION, "h3", open_h3, close_h3, locate, format, outline, parent,
};
