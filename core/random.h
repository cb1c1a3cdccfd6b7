/* Random numbers and UUIDs. The generator is SplitMix64: the same seed always gives the same
 * numbers. */
#pragma once
#include <stdint.h>

typedef struct {
    uint64_t state;
} gs_random;

static inline uint64_t gs_random_next(gs_random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30U) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27U) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31U;
}

static inline uint64_t gs_random_below(gs_random *random, uint64_t bound)
{
    return gs_random_next(random) % bound;
}

/* From `low` up to, and not including, `high`. */
static inline double gs_random_between(gs_random *random, double low, double high)
{
    return low + (high - low) * ((double)(gs_random_next(random) >> 11U) * 0x1p-53);
}

/* With mean 0 and deviation 1. */
double gs_random_normal(gs_random *random);

/* Seeded by the operating system. */
gs_random gs_random_fresh(void);

typedef struct {
    char text[37];
} gs_uuid;

gs_uuid gs_uuid_new(void);
