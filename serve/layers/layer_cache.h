/* The server's cache of the layers, with each feature's bounding box. The layers are loaded when
 * first asked for, and then kept current. Any thread may call these. */
#pragma once
#include "pipeline/table_context.h"
#include "serve/viewport.h"

enum {
    GS_MAX_MAP_FEATURES = 10000 /* that one map draws */
};

typedef struct gs_layer_cache gs_layer_cache;

/* Borrows `table_context`, which need not have a table. */
gs_layer_cache *gs_layer_cache_new(const gs_table_context *table_context);
void gs_layer_cache_free(gs_layer_cache *cache);

/* Some features of one layer, as they were at one time. */
typedef struct {
    gs_layer *layer;
    GS_LIST(uint32_t) versions;
    GS_LIST(gs_box) boxes;
    gs_column ids, names; /* a name is the id where the layer has none */
} gs_layer_features;

/* Those whose bounds touch `box`, in order of id. GS_NOT_FOUND if the config has no such layer.
 * Free `out` whatever the result. */
gs_status gs_layer_cache_find(gs_layer_cache *cache, const char *layer, gs_box box, int64_t time_us,
                              gs_layer_features *out, gs_error *err);
void gs_layer_features_free(gs_layer_features *features);
