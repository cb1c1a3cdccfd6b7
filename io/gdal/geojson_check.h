/* Finds the features that GDAL would leave out of a GeoJSON FeatureCollection. Its streaming parser
 * passes over, with no error, every item whose "type" is not exactly "Feature". */
#pragma once
#include "io/gdal/dataset.h"

/* GS_BAD_INPUT, with the item's number, if there is such an item. Other formats pass. */
gs_status gs_geojson_check(GDALDatasetH dataset, gs_error *err);
