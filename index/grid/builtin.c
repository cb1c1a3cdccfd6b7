#include "index/grid/builtin.h"

#include "core/memory.h"

#include <stdio.h>

bool gs_grid_read_level(const char *parameter, gs_grid_levels levels, int *level,
                        gs_grid_opening *opening)
{
    char *end = NULL;
    long number = *parameter ? strtol(parameter, &end, 10) : levels.usual;
    if ((end && *end) || number < levels.lowest || number > levels.highest) {
        snprintf(opening->problem, sizeof opening->problem,
                 "the %s must be a whole number from %d to %d, not \"%.40s\"", levels.noun,
                 levels.lowest, levels.highest, parameter);
        return false;
    }
    *level = (int)number;
    return true;
}

void *gs_grid_open_level(const char *parameter, gs_grid_levels levels, gs_grid_opening *opening)
{
    int *level = gs_alloc(1, sizeof *level);
    if (gs_grid_read_level(parameter, levels, level, opening))
        return level;
    free(level);
    return NULL;
}

size_t gs_grid_box(gs_box box, gs_grid_corner *corners)
{
    corners[0] = (gs_grid_corner){box.west_deg, box.south_deg};
    corners[1] = (gs_grid_corner){box.east_deg, box.south_deg};
    corners[2] = (gs_grid_corner){box.east_deg, box.north_deg};
    corners[3] = (gs_grid_corner){box.west_deg, box.north_deg};
    return 4;
}
