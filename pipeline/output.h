/* Where parcels go: to the table, or to the exchange. One thread feeds an outlet. */
#pragma once
#include "ingest/source/source.h"

typedef struct gs_output gs_output;

/* Each call is as the sink's (sink/sink.h). */
struct gs_output {
    void (*add)(gs_output *output, gs_source_batch *batch);
    int64_t (*tick)(gs_output *output);
    gs_status (*status)(const gs_output *output);
    gs_status (*settle)(gs_output *output, gs_error *err);
};
