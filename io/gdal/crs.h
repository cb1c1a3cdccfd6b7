/* Converts coordinates from any CRS to longitude and latitude in WGS 84. x comes first in both. */
#pragma once
#include "core/status.h"

#include <ogr_api.h>

/* Belongs to one thread at a time. NULL stands for coordinates that need no converting. */
typedef OGRCoordinateTransformationH gs_crs;

/* `definition` is a code such as EPSG:2157, WKT, PROJJSON, a PROJ string or the path of a .prj
 * file. It may be NULL, and so may `reference`. */
gs_status gs_crs_open(const char *definition, gs_crs *out, gs_error *err);
gs_status gs_crs_of(OGRSpatialReferenceH reference, gs_crs *out, gs_error *err);
void gs_crs_close(gs_crs crs);

/* Both convert in place. NaN stays, and a point that the CRS does not cover becomes infinite. */
void gs_crs_convert_points(gs_crs crs, size_t count, double *x, double *y);
gs_status gs_crs_convert_geometry(gs_crs crs, OGRGeometryH geometry, gs_error *err);
