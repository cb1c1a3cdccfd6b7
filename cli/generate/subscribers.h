/* Made-up subscribers, who sleep at home, commute on weekdays and sometimes stay at a resort. A
 * subscriber's habits follow from the seed and their number, so nothing is held for each. */
#pragma once
#include "cli/generate/places.h"

enum {
    GS_RESORTS = 12
};

typedef struct {
    const gs_places *places;
    uint64_t seed;
    gs_position resorts[GS_RESORTS];
} gs_subscribers;

/* Borrows `places`. */
gs_subscribers gs_subscribers_of(const gs_places *places, uint64_t seed);

/* Where a subscriber is at a time. `random` moves them about by some tens of metres. */
gs_position gs_subscriber_position(const gs_subscribers *all, uint64_t number, int64_t time_us,
                                   gs_random *random);
