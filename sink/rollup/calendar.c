#include "sink/rollup/calendar.h"

static int64_t midnight_us(gs_calendar calendar, int64_t date)
{
    return gs_time_zone_to_utc(calendar.zone, date * GS_DAY_US);
}

static gs_calendar_slot day_at(gs_calendar calendar, int64_t time_us)
{
    /* No zone is a whole day ahead of UTC. */
    int64_t date = gs_floor_divide(time_us, GS_DAY_US) + 1;
    while (midnight_us(calendar, date) > time_us)
        date--;
    return (gs_calendar_slot){{midnight_us(calendar, date), midnight_us(calendar, date + 1)},
                              (int32_t)date};
}

static gs_period part_of_day(gs_calendar calendar, gs_period day, int64_t time_us)
{
    if (calendar.every_us == GS_DAY_US)
        return day;
    int64_t from_us = time_us - (time_us - day.from_us) % calendar.every_us;
    return (gs_period){from_us, GS_MIN(day.until_us, from_us + calendar.every_us)};
}

gs_calendar_slot gs_calendar_slot_at(gs_calendar calendar, int64_t time_us)
{
    gs_calendar_slot day = day_at(calendar, time_us);
    return (gs_calendar_slot){part_of_day(calendar, day.period, time_us), day.date};
}

void gs_calendar_round_all_down(gs_calendar calendar, const int64_t *times_us, size_t count,
                                int64_t *starts_us)
{
    /* A file of events spans two local days at most, unless another engine wrote it. */
    gs_period day = GS_NO_TIME, other_day = GS_NO_TIME, slot = GS_NO_TIME;
    for (size_t i = 0; i < count; i++) {
        if (!gs_period_holds(day, times_us[i])) {
            gs_period last = day;
            day = gs_period_holds(other_day, times_us[i]) ? other_day
                                                          : day_at(calendar, times_us[i]).period;
            other_day = last;
        }
        if (!gs_period_holds(slot, times_us[i]))
            slot = part_of_day(calendar, day, times_us[i]);
        starts_us[i] = slot.from_us;
    }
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
