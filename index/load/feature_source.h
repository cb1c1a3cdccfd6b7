/* A vector file, opened and checked, from which features can be read. */
#pragma once
#include "index/load/feature_file.h"
#include "index/load/gdal.h"

#include <ogr_srs_api.h>

typedef enum {
    GS_ID_BY_COUNTING,
    GS_ID_FROM_FIELD,
    GS_ID_FROM_KEY,    /* a database's primary key, which GDAL does not list as a field */
    GS_ID_FROM_MEMBER, /* a number beside a GeoJSON feature's properties */
} gs_id_origin;

/* Empty when zeroed. */
typedef struct {
    GDALDatasetH dataset;
    OGRLayerH layer;
    OGRCoordinateTransformationH to_degrees; /* NULL if the file states no CRS */
    gs_id_origin id_origin;
    int id_field;
    bool *needed; /* by field */
    gs_schema schema;
} gs_feature_source;

/* The caller closes `source`, even on failure. */
gs_status gs_feature_source_open(const gs_feature_file *file, gs_feature_source *source,
                                 gs_error *err);

void gs_feature_source_add_id(const gs_feature_source *source, OGRFeatureH feature, gs_column *ids);

void gs_feature_source_close(gs_feature_source *source);
