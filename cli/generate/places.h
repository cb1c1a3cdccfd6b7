/* Where made-up events happen: four in five around a hot spot, the others anywhere. */
#pragma once
#include "core/random.h"
#include "core/status.h"
#include "index/geometry/box.h"
#include "index/load/feature_file.h"

typedef struct gs_places gs_places;

/* `inside` is a file of polygons, or NULL for the standard country. */
gs_status gs_places_new(uint64_t seed, const gs_feature_file *inside, gs_places **out,
                        gs_error *err);
void gs_places_free(gs_places *places);

/* Positions have six decimals, as a receiver reports them. The second scatters them normally around
 * `centre`, and keeps them inside the country or the polygons. */
gs_position gs_places_draw(const gs_places *places, gs_random *random);
gs_position gs_places_draw_near(const gs_places *places, gs_random *random, gs_position centre,
                                double spread_deg);
