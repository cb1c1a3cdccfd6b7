#include "sink/rollup/calendar.h"

static int64_t midnight_us(gs_calendar calendar, int64_t date)
{
    return gs_time_zone_to_utc(calendar.zone, date * GS_DAY_US);
}

gs_calendar_slot gs_calendar_slot_at(gs_calendar calendar, int64_t time_us)
{
    /* No zone is a whole day ahead of UTC. */
    int64_t date = gs_floor_divide(time_us, GS_DAY_US) + 1;
    while (midnight_us(calendar, date) > time_us)
        date--;
    gs_period period = {midnight_us(calendar, date), midnight_us(calendar, date + 1)};
    if (calendar.every == GS_BY_HOUR) {
        period.from_us = time_us - (time_us - period.from_us) % GS_HOUR_US;
        period.until_us = GS_MIN(period.until_us, period.from_us + GS_HOUR_US);
    }
    return (gs_calendar_slot){period, (int32_t)date};
}

/* Iceberg counts a table's hours in an int. */
static bool fits_a_partition(int64_t time_us)
{
    return time_us >= INT32_MIN * GS_HOUR_US && time_us <= INT32_MAX * GS_HOUR_US;
}

int64_t gs_calendar_round_down(gs_calendar calendar, int64_t time_us)
{
    return fits_a_partition(time_us) ? gs_calendar_slot_at(calendar, time_us).period.from_us
                                     : time_us;
}

int64_t gs_calendar_round_up(gs_calendar calendar, int64_t time_us)
{
    return fits_a_partition(time_us) ? gs_calendar_slot_at(calendar, time_us - 1).period.until_us
                                     : time_us;
}
