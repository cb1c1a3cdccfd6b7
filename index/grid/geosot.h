/* GeoSOT: a quadtree over degrees, minutes and seconds. Each axis is a 32-bit word of sign, degrees
 * (8 bits), minutes (6), seconds (6) and 1/2048 seconds (11), all of the absolute value, and a code
 * interleaves the two, latitude first. Minutes and seconds 60 to 63 do not exist.
 *
 * Ids here are right-aligned: two bits a level, so a parent is `id >> 2`. */
#pragma once
#include "index/geometry/box.h"

#include <stddef.h>
#include <stdint.h>

enum {
    GS_GEOSOT_DEFAULT_LEVEL = 21,  /* one second */
    GS_GEOSOT_MAX_LONG_LEVEL = 31, /* level 32 takes all 64 bits, and would make a long negative */
    GS_GEOSOT_MAX_LEVEL = 32,
    GS_GEOSOT_TEXT_SIZE = 40,
};

/* A cell holds the edges that are nearer to the equator and to Greenwich; zero counts as north and
 * east, and -180 as 180. A position within 2e-13 degrees short of an edge counts as on it, so that
 * 116.3 is 116°18' although no double is. A coordinate that is NaN or out of range counts as 0. */
uint64_t gs_geosot_id(double lon_deg, double lat_deg, int level);

void gs_geosot_locate(const double *lon_deg, const double *lat_deg, size_t count, int level,
                      uint64_t *ids);

/* The least and the greatest id of any position in `box`, which does not cross 180. */
void gs_geosot_id_bounds(gs_box box, int level, uint64_t bounds[2]);

/* The part of a cell that exists. False if none does. The cells of the line at 180 and of the poles
 * may have no width or no height. */
bool gs_geosot_bounds(uint64_t id, int level, gs_box *out);

/* As in "G001310322-230230-310312". */
void gs_geosot_format(uint64_t id, int level, char text[GS_GEOSOT_TEXT_SIZE]);
