#include "enrich/partition/load.h"
#include "tests/unit/support/check.h"

#include <math.h>

enum {
    UNTIL_MS = 1000
};

static gs_buffer note_of(gs_load_point first, gs_load_point second)
{
    gs_load_point points[] = {first, second};
    return gs_load_report_write(&(gs_load){points, .count = GS_COUNT(points)}, UNTIL_MS);
}

static size_t points_in(gs_bytes note, int64_t now_ms)
{
    gs_load load = {0};
    gs_load_report_read(note, now_ms, &load);
    free(load.items);
    return load.count;
}

TEST(a_load_is_added_to_the_readers_own_exactly)
{
    gs_buffer note = note_of((gs_load_point){7, 0.1}, (gs_load_point){GS_NO_PLACE, 1e9 / 3});
    gs_load load = {0};
    *gs_list_add(&load) = (gs_load_point){3, 2};
    gs_load_report_read(gs_buffer_bytes(&note), UNTIL_MS, &load);

    const gs_load_point expected[] = {{3, 2}, {7, 0.1}, {GS_NO_PLACE, 1e9 / 3}};
    assert_int_equal(load.count, GS_COUNT(expected));
    assert_memory_equal(load.items, expected, sizeof expected);
    free(load.items);
    gs_buffer_free(&note);
}

TEST(an_outdated_load_counts_for_nothing)
{
    gs_buffer note = note_of((gs_load_point){1, 1}, (gs_load_point){2, 1});
    assert_int_equal(points_in(gs_buffer_bytes(&note), UNTIL_MS + 1), 0);
    gs_buffer_free(&note);
}

TEST(weights_that_would_spoil_a_plan_are_passed_over)
{
    const double weights[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < GS_COUNT(weights); i++) {
        gs_buffer note = note_of((gs_load_point){1, weights[i]}, (gs_load_point){2, 1});
        assert_int_equal(points_in(gs_buffer_bytes(&note), 0), 1);
        gs_buffer_free(&note);
    }
}

TEST(only_whole_points_in_this_format_are_read)
{
    gs_buffer note = note_of((gs_load_point){1, 1}, (gs_load_point){2, 1});
    for (size_t size = 0; size < note.size; size++)
        assert_int_equal(points_in((gs_bytes){note.data, size}, 0),
                         size >= note.size - sizeof(gs_load_point));
    note.data[sizeof "GSL"]++;
    assert_int_equal(points_in(gs_buffer_bytes(&note), 0), 0);
    assert_int_equal(
        points_in(gs_bytes_of("{\"version\":1,\"until_ms\":9,\"points\":[[1,1.0],[2,1.0]]}"), 0),
        0);
    gs_buffer_free(&note);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_load_is_added_to_the_readers_own_exactly),
        cmocka_unit_test(an_outdated_load_counts_for_nothing),
        cmocka_unit_test(weights_that_would_spoil_a_plan_are_passed_over),
        cmocka_unit_test(only_whole_points_in_this_format_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
