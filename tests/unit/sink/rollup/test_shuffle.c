/* Whichever way events take through a shuffle, their groups must come out as counting gives them.
 */
#include "tests/unit/support/check.h"

#include "sink/rollup/shuffle.h"

#include <math.h>

enum {
    PERIODS = 2,
    GROUPS = 30000,
    BINS = 4,
};

/* The last lies too far from the others for a group's bins to be counted in an array. */
static const double edges[BINS] = {-3, 0, 1, 5000};
static const gs_kpi_options kpi = {"value", .percentiles = (const int[]){50}, .percentile_count = 1,
                                   .bin_width = 1};

typedef struct {
    int64_t events, bins[BINS];
} tally;

typedef tally tallies[PERIODS][GROUPS];

/* Batches whose groups lie in a window, which moves on by `step` after each. */
typedef struct {
    size_t batches, rows;
    uint64_t window, step;
    size_t first_period, periods;
} stretch;

static gs_batch make_events(const gs_bound_spec *spec, stretch shape, size_t batch,
                            gs_random *random, tallies expected)
{
    gs_batch events = gs_batch_like(&spec->inputs);
    for (; events.rows < shape.rows; events.rows++) {
        uint64_t period = shape.first_period + gs_random_below(random, shape.periods),
                 group = (batch * shape.step + gs_random_below(random, shape.window)) % GROUPS,
                 bin = gs_random_below(random, BINS + 1);
        bool has_value = bin < BINS - group % 2;
        gs_column_add_int64(&events.columns.items[0], (int64_t)period * GS_HOUR_US);
        gs_column_add_int64(&events.columns.items[1], (int64_t)group);
        gs_column_add_double(&events.columns.items[2], has_value ? edges[bin] + 0.5 : NAN);
        expected[period][group].events++;
        if (has_value)
            expected[period][group].bins[bin]++;
    }
    return events;
}

/* Takes each row's counts away from those of its group. */
static void subtract_state(const gs_batch *state, tally *groups)
{
    const gs_column *maps = gs_batch_find(state, "value_histogram");
    const int32_t *offsets = gs_column_offsets(maps);
    for (size_t row = 0; row < state->rows; row++) {
        tally *group = &groups[gs_column_values(&state->columns.items[0], int64_t)[row]];
        assert_int_equal(gs_column_values(gs_batch_find(state, GS_SAMPLES), int64_t)[row],
                         group->events);
        int32_t at = offsets[row];
        for (size_t bin = 0; bin < BINS; bin++) {
            if (group->bins[bin] == 0)
                continue;
            assert_true(at < offsets[row + 1] &&
                        gs_column_values(&maps->children.items[0], double)[at] == edges[bin]);
            assert_int_equal(gs_column_values(&maps->children.items[1], int64_t)[at++],
                             group->bins[bin]);
        }
        assert_int_equal(at, offsets[row + 1]);
        *group = (tally){0};
    }
}

static void check_groups(const gs_shuffle *shuffle, const gs_bound_spec *spec, gs_mapper *mapper,
                         tallies expected)
{
    const gs_key_range ranges[] = {{0, INT64_MAX / 3}, {INT64_MAX / 3 + 1, INT64_MAX}};
    gs_error err;
    for (int64_t period = 0; period < PERIODS; period++) {
        for (size_t i = 0; i < GS_COUNT(ranges); i++) {
            gs_aggregates *merged = gs_aggregates_new(spec);
            assert_ok(
                gs_shuffle_read(shuffle, period * GS_HOUR_US, ranges[i], mapper, merged, &err));
            gs_batch state = gs_aggregates_state(merged);
            subtract_state(&state, expected[period]);
            gs_batch_free(&state);
            gs_aggregates_free(merged);
        }
        for (size_t group = 0; group < GROUPS; group++)
            assert_int_equal(expected[period][group].events, 0);
    }
}

static void check_sample(gs_shuffle *shuffle, int64_t events)
{
    gs_key_sample sample = {0};
    gs_touched_ranges touched = {0};
    gs_shuffle_report(shuffle, &sample, &touched);
    for (size_t i = 0; i < sample.count; i++)
        events -= sample.items[i].events;
    assert_int_equal(events, 0);
    free(sample.items);
    free(touched.items);
}

static void check_shuffle(const stretch *shapes, size_t count, size_t buffer_bytes)
{
    static tallies expected;
    gs_rollup_options options = {.every_us = GS_HOUR_US,
                                 .time_zone = "UTC",
                                 .by = {.items = (char *[]){"group"}, .count = 1},
                                 .kpis = &kpi,
                                 .kpi_count = 1};
    gs_schema schema = {0};
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC);
    gs_batch_add(&schema, "group", GS_INT64);
    gs_batch_add(&schema, "value", GS_FLOAT64);
    gs_bound_spec spec = {.options = &options};
    gs_mapper *mapper;
    gs_error err;
    assert_ok(gs_bound_spec_bind(&schema, &spec, &err));
    assert_ok(gs_mapper_open(&spec, &mapper, &err));
    gs_stored_files none = {0};
    gs_shuffle *shuffle = gs_shuffle_new(&(gs_shuffle_options){&spec, &none, buffer_bytes, 1});

    gs_random random = test_random();
    int64_t total = 0;
    for (const stretch *shape = shapes; shape < shapes + count; shape++) {
        for (size_t batch = 0; batch < shape->batches; batch++) {
            gs_batch events = make_events(&spec, *shape, batch, &random, expected),
                     mapped = gs_mapper_apply(mapper, &events);
            assert_ok(gs_shuffle_add(shuffle, &mapped, &err));
            total += (int64_t)mapped.rows;
            gs_batch_free(&mapped);
            gs_batch_free(&events);
        }
    }
    gs_shuffle_finish(shuffle);
    check_sample(shuffle, total);
    check_groups(shuffle, &spec, mapper, expected);

    gs_shuffle_free(shuffle);
    gs_mapper_close(mapper);
    gs_bound_spec_clear(&spec);
    gs_batch_free(&schema);
}

TEST(clustered_scattered_and_mixed_events_give_the_same_groups)
{
    const stretch shapes[] = {
        {100, 8000, 300, 100, 0, 1}, {5, 8000, 1, 0, 1, 1},       {40, 8000, 200, 10, 0, 2},
        {3, 1, 5, 0, 0, 1},          {20, 8000, GROUPS, 0, 1, 1}, {2, 0, 1, 0, 0, 1},
        {60, 8000, 50, 50, 0, 1},
    };
    check_shuffle(shapes, GS_COUNT(shapes), 64 << 20);
    check_shuffle(shapes, GS_COUNT(shapes), 512 << 10);
}

TEST(a_few_events_of_several_periods_are_not_spilled)
{
    const stretch shapes[] = {{1, 100, 3, 0, 0, 1}, {1, 100, 3, 0, 1, 1}};
    setenv("TMPDIR", scratch_path("absent"), true);
    check_shuffle(shapes, GS_COUNT(shapes), 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clustered_scattered_and_mixed_events_give_the_same_groups),
        cmocka_unit_test(a_few_events_of_several_periods_are_not_spilled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
