/* The made-up country that benchmarks and `geosluice generate` use: districts of very unequal size,
 * with shared jagged borders of about 120 vertices, nested under regions. Districts are small where
 * events are dense. The same seed always gives the same country. */
#pragma once
#include "core/random.h"
#include "index/features.h"

enum {
    GS_STANDARD_DISTRICTS = 100000,
    GS_STANDARD_MAX_DISTRICTS = 500000,
    GS_STANDARD_REGIONS = 85,
    GS_STANDARD_HOT_SPOTS = 200,
};

typedef struct {
    double lon_deg, lat_deg, spread_deg;
} gs_hot_spot;

typedef struct {
    uint64_t seed;
    gs_hot_spot hot_spots[GS_STANDARD_HOT_SPOTS];
} gs_standard_country;

gs_standard_country gs_standard_country_of(uint64_t seed);

bool gs_standard_country_holds(double lon_deg, double lat_deg);

/* A position inside the country: four in five lie around a hot spot, the others anywhere. */
void gs_standard_position(const gs_standard_country *country, gs_random *random, double *lon_deg,
                          double *lat_deg);

/* Two features batches, which the caller frees. Both have the attributes `code` (the id, an int
 * from 1) and `name`; districts have `region` too, their region's code. There are fewer regions
 * than usual only if there are fewer districts than that. */
gs_status gs_standard_layers(const gs_standard_country *country, size_t district_count,
                             gs_batch *districts, gs_batch *regions, gs_error *err);
