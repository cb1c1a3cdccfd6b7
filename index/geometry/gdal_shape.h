/* Shapes in their normal form (index/geometry/shape.h), from GDAL's geometries. */
#pragma once
#include "index/geometry/shape.h"
#include "io/gdal/dataset.h"

/* As gs_shape_from_wkb. */
gs_status gs_shape_from_gdal(OGRGeometryH geometry, gs_buffer *out, gs_shape_report *report,
                             gs_error *err);
