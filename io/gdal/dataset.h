/* Opening files with GDAL, which is set up to print nothing and to read only local files. */
#pragma once
#include "core/buffer.h"

#include <gdal.h>
#include <ogr_api.h>

/* Call before any other use of GDAL. Also forgets the thread's last error. */
void gs_gdal_start(void);

/* Whether a file with this name and these first bytes is of a vector format other than CSV. */
bool gs_gdal_recognises(const char *name, gs_bytes start);

/* Whether a file in a zip archive is the main one of a dataset. */
bool gs_gdal_is_dataset(const char *member);

/* Opens a local file, folder or zip archive. `sublayer` may be NULL; it picks among the datasets in
 * an archive. `option` is one more of GDAL's open options, or NULL. Close it with GDALClose. */
gs_status gs_gdal_open(const char *path, const char *sublayer, const char *option,
                       GDALDatasetH *out, gs_error *err);

/* The layer of that name or, given NULL, the only one that has shapes. */
gs_status gs_gdal_pick_layer(GDALDatasetH dataset, const char *sublayer, OGRLayerH *out,
                             gs_error *err);

/* `driver` is GDAL's short name, such as "GPX". */
bool gs_gdal_is_format(GDALDatasetH dataset, const char *driver);

/* Whether the last error is that text was not in the encoding that it was converted from. */
bool gs_gdal_failed_to_recode(void);

/* Appends `name` to a list for a message, after a comma unless it is the first. */
void gs_gdal_list_name(gs_buffer *names, const char *name);
