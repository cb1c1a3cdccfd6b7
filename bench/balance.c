/* How evenly three ways of partitioning spread a city's events over a day.
 *
 * Cells have Zipf loads, under one ranking at night, when people are at home, and another by day,
 * when they are in the centres. Four workers each measure their own part of the cells. A plan is
 * always judged on events that came after those that it was cut from. */
#include "bench/support/measure.h"
#include "enrich/partition/plan.h"

#include <math.h>

enum {
    PARTITIONS = 16,
    WORKERS = 4,
    CELLS = 50000,
    CENTRES = 5,
    LEVEL = GS_GEOSOT_DEFAULT_LEVEL,
    WINDOW_EVENTS = 400000,
    STEADY_WINDOWS = 6,
    RECUTS_ALLOWED = 3,
    TIDE_WINDOWS = 100,
};

#define STADIUM_SHARE 0.2

typedef struct {
    int64_t place;
    double home, work;
    uint8_t square; /* of a 4 by 4 grid over the region */
} cell;

typedef struct {
    double planned, hashed, fixed; /* the busiest partition over the mean */
    double moved;
} outcome;

static cell cells[CELLS];
static gs_random chance = {1};
static gs_partition_plan plan;

static void lay_out_cells(void)
{
    double centres[CENTRES][2];
    for (size_t i = 0; i < CENTRES; i++)
        for (size_t axis = 0; axis < 2; axis++)
            centres[i][axis] = gs_random_between(&chance, 0.2, 0.8);
    for (size_t i = 0; i < CELLS; i++) {
        /* The cells that are busiest by day lie nearest to the centres. */
        double spread = 0.004 + 0.1 * (double)i / CELLS, at[2];
        const double *centre = centres[gs_random_below(&chance, CENTRES)];
        for (size_t axis = 0; axis < 2; axis++)
            at[axis] = fmin(fmax(centre[axis] + spread * gs_random_normal(&chance), 0), 0.999);
        cells[i] = (cell){(int64_t)gs_geosot_id(115 + 2 * at[0], 39 + 2 * at[1], LEVEL),
                          .home = 1.0 / (double)(CELLS - i), .work = 1.0 / (double)(i + 1),
                          .square = (uint8_t)(4 * (int)(4 * at[1]) + (int)(4 * at[0]))};
    }
}

static size_t draw_cell(const double *cumulative, bool match_is_on)
{
    if (match_is_on && gs_random_between(&chance, 0, 1) < STADIUM_SHARE)
        return CELLS / 2;
    double drawn = gs_random_between(&chance, 0, cumulative[CELLS - 1]);
    size_t found = 0;
    for (size_t left = CELLS; left > 1; left -= left / 2)
        found += cumulative[found + left / 2 - 1] <= drawn ? left / 2 : 0;
    return found;
}

static double busiest(const size_t counts[PARTITIONS])
{
    size_t most = 0;
    for (size_t i = 0; i < PARTITIONS; i++)
        most = GS_MAX(most, counts[i]);
    return (double)most * PARTITIONS / WINDOW_EVENTS;
}

static double recut(gs_load_meter meters[WORKERS])
{
    gs_load whole = {0};
    for (gs_load_meter *meter = meters; meter < meters + WORKERS; meter++) {
        gs_load own = gs_load_meter_take(meter, (double)meter->seen);
        gs_load note = gs_load_thinned(&own, (size_t)GS_POINTS_PER_PARTITION * PARTITIONS);
        for (size_t i = 0; i < note.count; i++)
            *gs_list_add(&whole) = note.items[i];
        free(note.items);
        free(own.items);
    }
    gs_load_order(&whole);
    double moved = gs_partition_plan_revise(&plan, &whole, LEVEL);
    free(whole.items);
    return moved;
}

/* The events between two cuts, and the second cut. */
static outcome window(double at_work, bool match_is_on)
{
    static double cumulative[CELLS];
    static int64_t places[WINDOW_EVENTS];
    static uint8_t partition_ids[WINDOW_EVENTS];
    for (size_t i = 0; i < CELLS; i++)
        cumulative[i] =
            (i ? cumulative[i - 1] : 0) + at_work * cells[i].work + (1 - at_work) * cells[i].home;

    gs_load_meter meters[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        meters[i] = (gs_load_meter){.size = (size_t)GS_SAMPLES_PER_PARTITION * PARTITIONS};
    size_t planned[PARTITIONS] = {0}, hashed[PARTITIONS] = {0}, fixed[PARTITIONS] = {0};
    for (size_t i = 0; i < WINDOW_EVENTS; i++) {
        size_t drawn = draw_cell(cumulative, match_is_on);
        places[i] = cells[drawn].place;
        gs_load_meter_see(&meters[drawn % WORKERS], &places[i], 1);
        hashed[gs_random_below(&(gs_random){drawn}, PARTITIONS)]++;
        fixed[cells[drawn].square]++;
    }
    gs_partition_plan_route(&plan, places, WINDOW_EVENTS, 0, partition_ids);
    for (size_t i = 0; i < WINDOW_EVENTS; i++)
        planned[plan.ranges[partition_ids[i]].partition]++;
    return (outcome){busiest(planned), busiest(hashed), busiest(fixed), recut(meters)};
}

static void report_steady(const char *measure, double at_work, bool match_is_on)
{
    outcome worst = {0};
    for (size_t i = 0; i < STEADY_WINDOWS; i++) {
        outcome now = window(at_work, match_is_on);
        worst = (outcome){fmax(worst.planned, now.planned), fmax(worst.hashed, now.hashed),
                          fmax(worst.fixed, now.fixed), worst.moved + now.moved};
    }
    report(measure, worst.planned, "at_most", 1.15,
           "the worst of %d windows, which moved %.1f%% of the load in all; hash by cell %.2f, a "
           "fixed split by area %.2f",
           STEADY_WINDOWS, 100 * worst.moved, worst.hashed, worst.fixed);
}

static void report_shift(const char *measure, double at_work, bool match_is_on)
{
    outcome first = window(at_work, match_is_on), now = first;
    double moved = 0;
    int recuts = 0;
    for (; now.planned > 1.15 && recuts < 10; recuts++) {
        moved += now.moved;
        now = window(at_work, match_is_on);
    }
    report(measure, recuts, "at_most", RECUTS_ALLOWED,
           "from %.2f to %.2f times the mean, moving %.0f%% of the load; hash by cell %.2f, a "
           "fixed split by area %.2f",
           first.planned, now.planned, 100 * moved, now.hashed, now.fixed);
}

static void report_tide(void)
{
    double worst = 0, moved = 0;
    for (int i = 1; i <= TIDE_WINDOWS; i++) {
        outcome now = window(1 - (double)i / TIDE_WINDOWS, true);
        worst = fmax(worst, now.planned);
        moved = fmax(moved, now.moved);
    }
    report("Busiest partition over the mean, as the tide turns", worst, "at_most", 1.15,
           "the worst of %d windows from work to home, with the stadium full; no cut moved more "
           "than %.0f%% of the load",
           TIDE_WINDOWS, 100 * moved);
}

int main(int argc, char **argv)
{
    bool is_quick = argc > 1 && strcmp(argv[1], "--quick") == 0;
    lay_out_cells();
    gs_partition_plan_start(&plan, PARTITIONS);
    window(0, false);
    report_steady("Busiest partition over the mean, at night", 0, false);
    report_shift("Cuts to regain balance when all go to work at once", 1, false);
    report_shift("Cuts to regain balance when a stadium takes a fifth", 1, true);
    report_steady("Busiest partition over the mean, with the stadium", 1, true);
    if (!is_quick)
        report_tide();
    report_shift("Cuts to regain balance when the stadium empties and all are home", 0, false);
    return 0;
}
