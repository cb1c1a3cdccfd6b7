/* The GeoSOT cells that a shape in SQL, with its buffer, touches. */
#pragma once
#include "index/grid/geosot_cover.h"
#include "query/shape/prepared_shape.h"

/* As gs_geosot_cover. */
void gs_prepared_shape_cover(const gs_prepared_shape *shape, int level, size_t enough,
                             gs_cell_cover *out);
