/* Opening files with GDAL, which is set up to print nothing and to read only local files. */
#pragma once
#include "index/geometry/shape.h"

#include <gdal.h>
#include <ogr_api.h>

/* Call before any other use of GDAL. Also forgets the thread's last error. */
void gs_gdal_start(void);

/* Opens a local file, folder or archive. `sublayer` may be NULL; it picks among the datasets in an
 * archive. `option` is one more of GDAL's open options, or NULL. Close it with GDALClose. */
gs_status gs_gdal_open(const char *path, const char *sublayer, const char *option,
                       GDALDatasetH *out, gs_error *err);

/* The layer of that name or, given NULL, the only one that has shapes. */
gs_status gs_gdal_pick_layer(GDALDatasetH dataset, const char *sublayer, OGRLayerH *out,
                             gs_error *err);

/* As gs_shape_from_wkb. */
gs_status gs_shape_from_gdal(OGRGeometryH geometry, gs_buffer *out, gs_shape_report *report,
                             gs_error *err);

/* Appends `name` to a list for a message, after a comma unless it is the first. */
void gs_gdal_list_name(gs_buffer *names, const char *name);
