#include "index/grid/builtin.h"
#include "index/grid/geosot.h"

#include <stdlib.h>

static void *open_geosot(const char *parameter, gs_grid_opening *opening)
{
    gs_grid_levels levels = {"level", 1, GS_GEOSOT_MAX_LEVEL, GS_GEOSOT_DEFAULT_LEVEL};
    int *level = gs_grid_open_level(parameter, levels, opening);
    if (level)
        opening->stored_as =
            *level > GS_GEOSOT_MAX_LONG_LEVEL ? GS_GRID_AS_DECIMAL : GS_GRID_AS_LONG;
    return level;
}

static void locate(void *level, const double *lon_deg, const double *lat_deg, size_t count,
                   uint64_t *ids)
{
    gs_geosot_locate(lon_deg, lat_deg, count, *(int *)level, ids);
}

static void format(void *level, const uint64_t *ids, size_t count, gs_grid_text *texts)
{
    for (size_t i = 0; i < count; i++)
        gs_geosot_format(ids[i], *(int *)level, texts[i].text);
}

static size_t outline(void *level, uint64_t id, gs_grid_corner *corners)
{
    gs_box box;
    return gs_geosot_bounds(id, *(int *)level, &box) ? gs_grid_box(box, corners) : 0;
}

static uint64_t parent(void *level, uint64_t id)
{
    return *(int *)level > 1 ? id >> 2 : GS_GRID_NO_CELL;
}

const gs_grid_plugin gs_grid_geosot = {
    GS_GRID_ABI_VERSION, "geosot", open_geosot, free, locate, format, outline, parent,
};
