/* Made-up events, for trying geosluice out and for measuring it. The same options always give the
 * same events. */
#pragma once
#include "core/batch.h"
#include "index/load/feature_file.h"

enum {
    GS_STANDARD_KPIS = 3,
    GS_GENERATOR_MAX_KPIS = 1000,
    GS_GENERATOR_MAX_SUBSCRIBERS = 10 * 1000 * 1000,
};

typedef struct {
    uint64_t seed;
    size_t kpis;
    size_t subscribers; /* with habits and a signal; 0 for events that are all independent */
    const gs_feature_file
        *inside; /* a file of polygons to hold the events; NULL for the standard country */
} gs_generator_options;

typedef struct gs_generator gs_generator;

gs_status gs_generator_new(const gs_generator_options *options, gs_generator **out, gs_error *err);
void gs_generator_free(gs_generator *generator);

/* ts, subscriber, lon, lat, cell, then the KPIs: rsrp, sinr, throughput, kpi_4 and so on. */
const gs_schema *gs_generator_schema(const gs_generator *generator);

/* A stretch of event time. Events advance through it evenly, each up to `jitter_us` off. */
typedef struct {
    int64_t from_us, duration_us, jitter_us;
} gs_generator_period;

/* The next events, in random order in space. The caller owns the batch. */
gs_batch gs_generator_next(gs_generator *generator, size_t rows, gs_generator_period period);

/* The cells that events name, as cell, longitude, latitude. The caller owns the batch. */
gs_batch gs_generator_cells(const gs_generator *generator);

/* As gs_radio_weak_spots. Only a generator with subscribers has them. */
gs_batch gs_generator_weak_spots(const gs_generator *generator);
