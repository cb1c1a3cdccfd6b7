#include "enrich/partition/plan.h"
#include "tests/unit/support/check.h"

#include <math.h>

enum {
    LEVEL = GS_GEOSOT_DEFAULT_LEVEL,
    PARTITIONS = 16,
    CELLS = 4000,
    EVENTS = 200000,
};

static int64_t places[EVENTS];
static uint8_t partition_ids[EVENTS];

/* Along a parallel, so that the curve takes them in order. */
static int64_t place_of(size_t cell)
{
    return (int64_t)gs_geosot_id(10 + (double)cell / 1000, 50, LEVEL);
}

/* Cells report in turn, and every `period`th event is at `hot`. */
static void make_events(size_t period, int64_t hot)
{
    for (size_t i = 0, cell = 0; i < EVENTS; i++)
        places[i] = period && i % period == 0 ? hot : place_of(cell++ % CELLS);
}

static double revise(gs_partition_plan *plan)
{
    gs_load_meter meter = {.size = (size_t)GS_SAMPLES_PER_PARTITION * PARTITIONS};
    gs_load_meter_see(&meter, places, EVENTS);
    gs_load load = gs_load_meter_take(&meter, EVENTS);
    double moved = gs_partition_plan_revise(plan, &load, LEVEL);
    free(load.items);
    return moved;
}

static gs_partition_plan plan_for_events(size_t partitions)
{
    gs_partition_plan plan;
    gs_partition_plan_start(&plan, partitions);
    revise(&plan);
    return plan;
}

static double busiest_by_routing(const gs_partition_plan *plan)
{
    size_t counts[GS_MAX_PARTITIONS] = {0}, most = 0;
    gs_partition_plan_route(plan, places, EVENTS, 0, partition_ids);
    for (size_t i = 0; i < EVENTS; i++) {
        assert_true(partition_ids[i] < plan->count);
        counts[plan->ranges[partition_ids[i]].partition]++;
    }
    for (size_t i = 0; i < plan->count; i++)
        most = GS_MAX(most, counts[i]);
    return (double)most * (double)plan->count / EVENTS;
}

TEST(ranges_follow_the_curve_and_leave_cells_whole)
{
    make_events(0, 0);
    gs_partition_plan plan = plan_for_events(PARTITIONS);
    assert_true(busiest_by_routing(&plan) < 1.1);
    for (size_t i = 0; i < EVENTS; i++) {
        assert_int_equal(partition_ids[i], partition_ids[i % CELLS]);
        assert_true(i % CELLS == 0 || partition_ids[i] >= partition_ids[i - 1]);
        gs_box box = plan.ranges[partition_ids[i]].extent;
        double lon_deg = 10 + (double)(i % CELLS) / 1000;
        assert_true(lon_deg >= box.west_deg - 0.002 && lon_deg <= box.east_deg + 0.002);
        assert_true(box.east_deg - box.west_deg < 0.3);
    }
    assert_true(revise(&plan) == 0);
}

TEST(a_hot_cell_is_split_and_most_others_stay)
{
    make_events(0, 0);
    gs_partition_plan before = plan_for_events(PARTITIONS), after = before;
    make_events(5, place_of(100));
    assert_true(busiest_by_routing(&before) > 3);
    revise(&after);
    assert_true(busiest_by_routing(&after) < 1.1);

    size_t stayed = 0;
    for (size_t cell = 0; cell < CELLS; cell++) {
        uint8_t was, is;
        gs_partition_plan_route(&before, &(int64_t){place_of(cell)}, 1, 0, &was);
        gs_partition_plan_route(&after, &(int64_t){place_of(cell)}, 1, 0, &is);
        stayed += before.ranges[was].partition == after.ranges[is].partition;
    }
    /* Numbering the ranges in order would leave about one in six. */
    assert_true(stayed > CELLS * 3 / 5);
}

TEST(events_at_one_place_or_none_are_dealt_out_evenly)
{
    const int64_t spots[] = {0, place_of(7), GS_NO_PLACE};
    const size_t counts[] = {1, 3, PARTITIONS, GS_MAX_PARTITIONS};
    for (size_t i = 0; i < GS_COUNT(spots); i++) {
        make_events(1, spots[i]);
        for (size_t j = 0; j < GS_COUNT(counts); j++) {
            gs_partition_plan plan = plan_for_events(counts[j]);
            assert_true(busiest_by_routing(&plan) < 1.05);
            assert_int_equal(!!isnan(plan.ranges[0].extent.west_deg), spots[i] == GS_NO_PLACE);
        }
    }
}

TEST(any_series_of_loads_gives_even_ranges_and_one_to_each_partition)
{
    gs_random random = test_random();
    gs_partition_plan plan;
    for (size_t round = 0; round < 2000; round++) {
        if (round % 20 == 0)
            gs_partition_plan_start(&plan, 1 + gs_random_below(&random, 40));
        gs_load load = {0};
        for (size_t left = 1 + gs_random_below(&random, 300); left > 0; left--) {
            double weight = exp(3 * gs_random_normal(&random));
            int64_t place = (int64_t)gs_random_below(&random, 200);
            *gs_list_add(&load) = (gs_load_point){place == 199 ? GS_NO_PLACE : place, weight};
        }
        gs_load_order(&load);
        double moved = gs_partition_plan_revise(&plan, &load, LEVEL);
        free(load.items);
        assert_true(moved >= 0 && moved <= 1);
        assert_true(gs_partition_plan_busiest(&plan) <= 1.08);
        uint64_t seen = 0;
        for (size_t i = 0; i < plan.count; i++) {
            seen |= UINT64_C(1) << plan.ranges[i].partition;
            assert_true(i == 0 || plan.ranges[i].from >= plan.ranges[i - 1].from);
        }
        assert_int_equal(seen, (UINT64_C(1) << plan.count) - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_follow_the_curve_and_leave_cells_whole),
        cmocka_unit_test(a_hot_cell_is_split_and_most_others_stay),
        cmocka_unit_test(events_at_one_place_or_none_are_dealt_out_evenly),
        cmocka_unit_test(any_series_of_loads_gives_even_ranges_and_one_to_each_partition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
