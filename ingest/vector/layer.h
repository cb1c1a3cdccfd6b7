/* Opens the layer of a vector file that an input's options ask for. */
#pragma once
#include "ingest/source/files/input.h"
#include "io/gdal/crs.h"
#include "io/gdal/dataset.h"

/* Where a feature's id is, if it is not among the fields. */
typedef enum {
    GS_KEY_NONE,
    GS_KEY_PRIMARY, /* a database's primary key */
    GS_KEY_MEMBER,  /* a number beside a GeoJSON feature's properties */
} gs_vector_key;

/* Closed when zeroed. */
typedef struct {
    GDALDatasetH dataset;
    OGRLayerH layer;
    gs_crs crs;
    gs_vector_key key;
} gs_vector_layer;

/* Close `out` whatever the result. */
gs_status gs_vector_layer_open(gs_input *input, gs_vector_layer *out, gs_error *err);
void gs_vector_layer_close(gs_vector_layer *layer);

/* False if the feature has none. */
bool gs_vector_key_of(const gs_vector_layer *layer, OGRFeatureH feature, int64_t *out);
