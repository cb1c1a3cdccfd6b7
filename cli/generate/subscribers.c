#include "cli/generate/subscribers.h"

#include "core/timestamp.h"

#define COMMUTE_DEG 0.08
#define RESORT_DEG 0.005
#define STROLL_DEG 0.0004

enum {
    COMMUTERS_PERCENT = 70,
    TRAVELLERS_PERCENT = 20, /* in any one week */
    MAX_NIGHTS = 5,
    DAYS_A_WEEK = 7,
    WORKDAYS = 5,
    EPOCH_WEEKDAY = 3, /* 1970 began on a Thursday, and Monday is 0 */
    WORK_FROM_HOUR = 8,
    WORK_UNTIL_HOUR = 17,
    TRAVEL_HOUR = 12,
};

/* The same subject always gets the same numbers. */
static gs_random random_about(gs_random parent, uint64_t subject)
{
    gs_random mixed = {gs_random_next(&parent) ^ subject};
    return (gs_random){gs_random_next(&mixed)};
}

gs_subscribers gs_subscribers_of(const gs_places *places, uint64_t seed)
{
    gs_subscribers all = {places, .seed = seed};
    gs_random random = random_about((gs_random){seed}, UINT64_MAX);
    for (size_t i = 0; i < GS_RESORTS; i++)
        all.resorts[i] = gs_places_draw(places, &random);
    return all;
}

static int64_t week_of(int64_t day)
{
    return gs_floor_divide(day + EPOCH_WEEKDAY, DAYS_A_WEEK);
}

static int64_t weekday_of(int64_t day)
{
    return day + EPOCH_WEEKDAY - week_of(day) * DAYS_A_WEEK;
}

/* A trip runs from noon to noon, and its nights are all in one week. */
static bool find_hotel(const gs_subscribers *all, gs_random habits, int64_t time_us,
                       gs_position *out)
{
    int64_t night = gs_floor_divide(time_us - TRAVEL_HOUR * GS_HOUR_US, GS_DAY_US);
    gs_random trip = random_about(habits, (uint64_t)week_of(night));
    uint64_t nights = 1 + gs_random_below(&trip, MAX_NIGHTS),
             first = gs_random_below(&trip, DAYS_A_WEEK - nights + 1),
             weekday = (uint64_t)weekday_of(night);
    if (gs_random_below(&trip, 100) >= TRAVELLERS_PERCENT || weekday < first ||
        weekday >= first + nights)
        return false;
    gs_position resort = all->resorts[gs_random_below(&trip, GS_RESORTS)];
    *out = gs_places_draw_near(all->places, &trip, resort, RESORT_DEG);
    return true;
}

static bool is_working_time(int64_t time_us)
{
    int64_t day = gs_floor_divide(time_us, GS_DAY_US),
            hour = (time_us - day * GS_DAY_US) / GS_HOUR_US;
    return weekday_of(day) < WORKDAYS && hour >= WORK_FROM_HOUR && hour < WORK_UNTIL_HOUR;
}

static gs_position home_or_work(const gs_subscribers *all, gs_random habits, int64_t time_us)
{
    gs_position home = gs_places_draw(all->places, &habits);
    return is_working_time(time_us) && gs_random_below(&habits, 100) < COMMUTERS_PERCENT
               ? gs_places_draw_near(all->places, &habits, home, COMMUTE_DEG)
               : home;
}

gs_position gs_subscriber_position(const gs_subscribers *all, uint64_t number, int64_t time_us,
                                   gs_random *random)
{
    gs_random habits = random_about((gs_random){all->seed}, number);
    gs_position place;
    if (!find_hotel(all, habits, time_us, &place))
        place = home_or_work(all, habits, time_us);
    return gs_places_draw_near(all->places, random, place, STROLL_DEG);
}
