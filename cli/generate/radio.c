#include "cli/generate/radio.h"

#include <math.h>

#define METRES_A_DEGREE 111195.0
#define NEAREST_M 30.0
#define RSRP_AT_1_KM_DBM (-85.0)
#define LOSS_A_DECADE_DB 16.0 /* low, since the few masts must cover a continent */
#define WEAK_SPOT_RADIUS_M 2000.0
#define WEAK_SPOT_LOSS_DB 25.0
#define LOWEST_RSRP_DBM (-140.0)
#define NOISE_DBM (-108.0)
#define FADING_DB 3.0
#define BANDWIDTH_MHZ 5.0

gs_radio gs_radio_of(const gs_places *places, gs_random *random)
{
    gs_radio radio;
    for (size_t i = 0; i < GS_WEAK_SPOTS; i++)
        radio.weak_spots[i] = gs_places_draw(places, random);
    return radio;
}

/* On a plane, whose degrees of longitude are `narrowing` times those of latitude. */
static double distance_m(gs_position from, gs_position to, double narrowing)
{
    double east = fabs(to.lon_deg - from.lon_deg), north = to.lat_deg - from.lat_deg;
    east = GS_MIN(east, 360 - east) * narrowing;
    return METRES_A_DEGREE * sqrt(east * east + north * north);
}

static bool is_in_weak_spot(const gs_radio *radio, gs_position phone, double narrowing)
{
    for (size_t i = 0; i < GS_WEAK_SPOTS; i++)
        if (distance_m(phone, radio->weak_spots[i], narrowing) < WEAK_SPOT_RADIUS_M)
            return true;
    return false;
}

gs_signal gs_radio_measure(const gs_radio *radio, gs_position phone, gs_position mast,
                           gs_random *random)
{
    double narrowing = cos(phone.lat_deg * M_PI / 180);
    double loss_db =
        LOSS_A_DECADE_DB * log10(fmax(distance_m(phone, mast, narrowing), NEAREST_M) / 1000) +
        (is_in_weak_spot(radio, phone, narrowing) ? WEAK_SPOT_LOSS_DB : 0);
    double rsrp_dbm =
        fmax(RSRP_AT_1_KM_DBM - loss_db + FADING_DB * gs_random_normal(random), LOWEST_RSRP_DBM);
    double sinr_db = rsrp_dbm - NOISE_DBM + FADING_DB * gs_random_normal(random);
    /* Shannon's limit. */
    return (gs_signal){rsrp_dbm, sinr_db, BANDWIDTH_MHZ * log2(1 + pow(10, sinr_db / 10))};
}

gs_batch gs_radio_weak_spots(const gs_radio *radio)
{
    gs_batch spots = {.rows = GS_WEAK_SPOTS};
    gs_batch_add(&spots, GS_LONGITUDE, GS_FLOAT64);
    gs_batch_add(&spots, GS_LATITUDE, GS_FLOAT64);
    gs_batch_add(&spots, "radius_m", GS_FLOAT64);
    for (size_t i = 0; i < GS_WEAK_SPOTS; i++) {
        gs_column_add_double(&spots.columns.items[0], radio->weak_spots[i].lon_deg);
        gs_column_add_double(&spots.columns.items[1], radio->weak_spots[i].lat_deg);
        gs_column_add_double(&spots.columns.items[2], WEAK_SPOT_RADIUS_M);
    }
    return spots;
}
