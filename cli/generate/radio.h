/* A made-up radio signal, which fades with the distance to the mast and in a few weak spots. */
#pragma once
#include "cli/generate/places.h"
#include "core/batch.h"

enum {
    GS_WEAK_SPOTS = 40
};

typedef struct {
    gs_position weak_spots[GS_WEAK_SPOTS];
} gs_radio;

gs_radio gs_radio_of(const gs_places *places, gs_random *random);

typedef struct {
    double rsrp_dbm, sinr_db, throughput_mbps;
} gs_signal;

gs_signal gs_radio_measure(const gs_radio *radio, gs_position phone, gs_position mast,
                           gs_random *random);

/* As longitude, latitude, radius_m. The caller owns the batch. */
gs_batch gs_radio_weak_spots(const gs_radio *radio);
