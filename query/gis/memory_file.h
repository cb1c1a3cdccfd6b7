/* A dataset that GDAL builds in memory, and that then goes out as io/fs/output_file.h describes.
 * GDAL never sees the user's path, which it might take for one of its own file systems. */
#pragma once
#include "index/geometry/gdal_shape.h"
#include "io/fs/output_file.h"

/* The file is appended to `buffer` or, if that is NULL, goes to `path`. */
typedef struct {
    const char *path;
    gs_buffer *buffer;
} gs_gis_destination;

typedef struct {
    gs_output_file *output;
    gs_buffer *copy;
    char *memory_path;
    GDALDatasetH dataset; /* the caller creates it, at `memory_path` */
} gs_gis_file;

/* Close `out` after a failure too. */
gs_status gs_gis_file_open(gs_gis_destination to, const char *extension, gs_gis_file *out,
                           gs_error *err);
gs_status gs_gis_file_finish(gs_gis_file *file, gs_error *err);
void gs_gis_file_close(gs_gis_file *file);

/* With GDAL's last message. */
gs_status gs_gis_fail(gs_error *err);

/* Easting or longitude comes first. NULL if `name` is unknown. Free it with OSRRelease. */
OGRSpatialReferenceH gs_gis_crs(const char *name);
