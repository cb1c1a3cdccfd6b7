/* A query's result as a GeoPackage with one layer. */
#pragma once
#include "core/batch.h"

typedef struct gs_geopackage gs_geopackage;

/* A row's geometry is the WKT in `shape_column` or, if that is NULL, the point of its longitude and
 * latitude. With neither, the layer is a plain table. `path` is as for io/fs/output_file.h. */
gs_status gs_geopackage_open(const char *path, const gs_schema *schema, const char *shape_column,
                             gs_geopackage **out, gs_error *err);
gs_status gs_geopackage_write(gs_geopackage *writer, const gs_batch *rows, gs_error *err);
gs_status gs_geopackage_finish(gs_geopackage *writer, gs_error *err);
void gs_geopackage_close(gs_geopackage *writer);

/* Appends a whole file of `rows` to `out`. */
gs_status gs_geopackage_encode(const gs_batch *rows, const char *shape_column, gs_buffer *out,
                               gs_error *err);
