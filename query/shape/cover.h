/* The GeoSOT cells that a shape in SQL, with its buffer, touches. */
#pragma once
#include "index/grid/geosot_cover.h"
#include "query/shape/zone.h"

/* As gs_geosot_cover. */
void gs_cover_zone(const gs_zone *zone, int level, size_t enough, gs_cell_cover *out);
