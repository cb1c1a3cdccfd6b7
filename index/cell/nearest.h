/* The search for the nearest radio cell whose sector faces a point. */
#pragma once
#include "index/cell/segment.h"

/* Gives each point whose version is still GS_NO_VERSION the nearest sector of its group that is
 * within `max_distance_m` and faces it. */
void gs_cell_nearest(const gs_cell_tier *tiers, size_t tier_count, double max_distance_m,
                     const gs_points *points, const gs_digest *groups, uint32_t *versions);
