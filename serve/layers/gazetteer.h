/* The layers' features, found by where they are or what they are called. The layers are loaded when
 * first asked for, and then kept current. Any thread may call these. */
#pragma once
#include "pipeline/table_context.h"
#include "serve/box.h"

enum {
    GS_MAX_PLACES = 10000 /* that one map draws */
};

typedef struct gs_gazetteer gs_gazetteer;

/* Borrows `table_context`, which need not have a table. */
gs_gazetteer *gs_gazetteer_new(const gs_table_context *table_context);
void gs_gazetteer_free(gs_gazetteer *gazetteer);

/* Some features of one layer, as they were at one time. */
typedef struct {
    gs_layer *layer;
    GS_LIST(uint32_t) versions;
    GS_LIST(gs_box) boxes;
    gs_column ids, names; /* a name is the id where the layer has none */
} gs_landmarks;

/* Those whose bounds touch `box`, in order of id. GS_NOT_FOUND if the config has no such layer.
 * Free `out` whatever the result. */
gs_status gs_gazetteer_find(gs_gazetteer *gazetteer, const char *layer, gs_box box, int64_t time_us,
                            gs_landmarks *out, gs_error *err);
void gs_landmarks_free(gs_landmarks *places);
